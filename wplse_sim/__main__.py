"""`python -m wplse_sim`."""

from wplse_sim.cli import main

if __name__ == "__main__":
    main()
