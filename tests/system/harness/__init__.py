"""What the system tests are written with. conftest.py offers the parts that need cleaning up."""
