"""Usage: validate_templates.py SCHEMA FILE...

Prints `valid` or `invalid` for each YAML file, as an editor would judge it.
"""

import json
import sys

import jsonschema
import yaml


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        schema = json.load(file)
    validator = jsonschema.validators.validator_for(schema, default=None)
    validator.check_schema(schema)
    for path in sys.argv[2:]:
        with open(path, encoding="utf-8") as file:
            print("valid" if validator(schema).is_valid(yaml.safe_load(file)) else "invalid")


main()
