"""Documents that the toolbox's own libraries made at different times."""

from core.provenance.comparing import difference
from tests.core.workbench import THREAD, sandboxed_workbench

MAKE = """python - <<'END'
import datetime, io, zipfile
import docx, typst
from matplotlib.figure import Figure

for name, year, words in (("first", 2020, "Seven"), ("later", 2021, "Seven"), ("other", 2021, "Nine")):
    when = datetime.datetime(year, 1, 1)
    source = f"#set document(date: datetime(year: {year}, month: 1, day: 1))\\nTitle #pagebreak() {words}"
    open(f"{name}.pdf", "wb").write(typst.compile(source.encode()))
    document = docx.Document()
    document.add_paragraph(words)
    document.core_properties.modified = when
    document.save(f"{name}.docx")
    Figure().subplots().plot([1, len(words)], "o")[0].figure.savefig(f"{name}.svg")
    with zipfile.ZipFile(f"{name}.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.docx", when.timetuple()[:6]), open(f"{name}.docx", "rb").read())
open("broken.pdf", "w").write("%PDF-1.7 and no more")
END"""


async def test_timestamps_alone_are_no_difference_and_other_changes_are_located(tmp_path):
    async with sandboxed_workbench(tmp_path) as bench:
        assert (await bench.sandboxes.run(THREAD, MAKE)).output == ""
        folder = bench.folders.root / "workspace"

        async def from_first(name):
            first = (other := folder / name).with_stem("first")
            assert first.read_bytes() != other.read_bytes()
            return await difference(first, other, bench.sandboxes)

        assert [await from_first(f"later.{suffix}") for suffix in ("pdf", "docx", "zip", "svg")] == [""] * 4
        assert await from_first("other.svg")
        assert await from_first("other.pdf") == "on page 2, line 1 was 'Seven' and is now 'Nine'"
        assert (hint := await from_first("other.zip")).startswith("in a.docx, in word/document.xml, line 2 was")
        assert "Nine" in hint
        assert "could not be read" in await from_first("broken.pdf")
