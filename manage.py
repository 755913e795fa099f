#!/usr/bin/env python3
from config.launcher import main

if __name__ == "__main__":
    main()
