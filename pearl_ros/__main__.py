"""`python -m pearl_ros` is the `pearl` command."""

from pearl_ros.cli.main import main

if __name__ == "__main__":
    main()
