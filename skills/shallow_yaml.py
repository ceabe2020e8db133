"""PyYAML's work for each token grows with the brackets that are open, so a thousand of them take seconds."""

import yaml

DEEPEST = 64


class Shallow(yaml.scanner.Scanner):
    """For a loader. It raises the error that the nesting would end in anyway, only at once."""

    def fetch_flow_collection_start(self, token: type[yaml.Token]) -> None:
        if self.flow_level >= DEEPEST:
            raise RecursionError
        super().fetch_flow_collection_start(token)


class TextLoader(Shallow, yaml.BaseLoader):
    pass


class TypedLoader(Shallow, yaml.SafeLoader):
    pass
