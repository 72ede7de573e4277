- id: fixsmith-verify
  name: fixsmith verify
  description: Stops a commit that breaks a test or tampers with the tests.
  # A first commit has nothing to be compared with.
  entry: >-
    sh -c 'git rev-parse --quiet --verify HEAD >/dev/null || exit 0;
    exec fixsmith verify --allow-unproven --strength 0 "$@"' --
  # An environment of pre-commit's own would hide the project's.
  language: system
  # Deleted files do not count as changed, so a commit that only removes tests would be let through.
  always_run: true
  pass_filenames: false
  require_serial: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
