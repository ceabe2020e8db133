# mypy: disable-error-code="import-not-found,import-untyped"
"""Usage: routes.py MODULE. Prints a Flask application's routes as JSON. It imports the project, so it runs apart."""

import json
import sys

from flask.cli import ScriptInfo

if __name__ == "__main__":
    app = ScriptInfo(app_import_path=sys.argv[1]).load_app()
    rules = [rule for rule in app.url_map.iter_rules() if rule.endpoint not in ("static", "swagger_ui.show")]
    print("\n" + json.dumps([(method, rule.rule) for rule in rules for method in rule.methods or ()]))
