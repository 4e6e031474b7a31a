"""`python -m dwsi_ppl` is the `dwsi` command."""

from dwsi_ppl.cli import main

if __name__ == "__main__":
    main()
