"""A contract for import-linter, whose own contracts cannot tell the standard library from other packages."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class StandardLibraryOnly(Contract):
    """The modules of `package` import only each other, the standard library and the `allowed` packages."""

    package = fields.StringField()
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        own = {self.package, *graph.find_descendants(self.package)}
        permitted = {*own, *sys.stdlib_module_names, *self.allowed}
        faults = [
            f"{module} imports {imported}"
            for module in sorted(own)
            for imported in sorted(graph.find_modules_directly_imported_by(module) - permitted)
        ]
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)
