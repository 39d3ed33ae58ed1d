#!/usr/bin/env python
from scheduler_site.cli import main

if __name__ == "__main__":
    main()
