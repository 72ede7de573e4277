"""The project that the tests of the server work on."""

PROJECT = {
    "shop.py": "def total(price, count):\n    return price + count\n",
    "test_shop.py": "from shop import total\ndef test_total(): assert total(3, 4) == 12\n",
}
PATCH = """--- a/shop.py
+++ b/shop.py
@@ -1,2 +1,2 @@
 def total(price, count):
-    return price + count
+    return {}
"""
