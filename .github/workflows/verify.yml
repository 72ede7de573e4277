name: Verify
on: pull_request
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: make setup
      # Fixsmith's whole suite starts sandboxes, which cannot be nested in one.
      - uses: ./
        with:
          test: python -m pytest tests/config tests/store tests/repo
