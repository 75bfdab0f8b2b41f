"""`python -m radiofix`."""

from radiofix.main import main

main()
