import sys

from phenojax.commands.main import main

if __name__ == "__main__":
    sys.exit(main())
