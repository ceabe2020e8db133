"""Writes a Flask API, with its tests, from a description of its resources."""

import argparse
import sys
from pathlib import Path

from skills.kit.prototypes import PrototypeError
from skills.kit.prototypes.description import read_api
from skills.kit.prototypes.scaffold import scaffold

TEMPLATES = Path(__file__).parent.parent / "templates" / "flask-api"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("description", type=Path, help="a JSON file")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--force", action="store_true", help="replace files that differ")
    given = parser.parse_args()
    try:
        api = read_api(given.description)
        names = scaffold(api, TEMPLATES, given.folder, force=given.force)
    except (PrototypeError, OSError) as error:
        sys.exit(str(error))
    print(f"Wrote in {given.folder}: {', '.join(names)}")
    for resource in api.resources:
        print(f"GET, POST {resource.path}; GET, PUT, PATCH, DELETE {resource.path}/{{id}}")
    print("Start it with `flask run`. Swagger UI is then at http://127.0.0.1:5000/docs/")
