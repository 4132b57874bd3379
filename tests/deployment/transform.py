"""Run by SAM CLI's interpreter: reads a template as JSON and prints what SAM turns it into."""

import json
import sys

from samtranslator.translator.transform import transform


class _NoManagedPolicies:
    def load(self):
        return {}


template = json.load(sys.stdin)
# Packaging would have replaced each local path.
for resource in template["Resources"].values():
    for name in {"CodeUri", "ContentUri", "DefinitionUri"} & set(resource["Properties"]):
        resource["Properties"][name] = "s3://artifacts/packaged"
json.dump(transform(template, {}, _NoManagedPolicies()), sys.stdout)
