import click

from ...records.layout import Layout
from ...records.results import read_result, result_files
from ..options import layout_options
from ..outputs import check_outputs
from ..progress import working


@click.command()
@click.argument("what", type=click.Choice(["situations", "contacts", "network"]))
@click.argument("result")
@click.option("-o", "--output", metavar="FILE", help="The file to write. Else standard output.")
@layout_options
def command(what: str, result: str, output: str | None, layout: Layout) -> None:
    """Write situations or pairwise contacts as CSV, or the contact network as GraphML.

    RESULT is a history, a run folder or a groups file.
    """
    check_outputs(result_files(result), [output])
    with working("Reading"):
        found = read_result(result, layout)
        exports = {"situations": found.situations, "contacts": found.contacts, "network": found.network}
        export = exports[what]()
    export.write(output)
