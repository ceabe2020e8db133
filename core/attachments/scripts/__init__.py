"""What reads people's files. It runs only in a sandbox, with the toolbox. The host imports `report` alone."""
