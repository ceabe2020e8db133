import pytest

from core.tools.images import ViewImage
from core.tools.tool import ToolError
from sandbox.folders import FolderError
from tests.core.attachments.desk import sample


async def view(desk, content, **options):
    desk.bench.folders.write("image", content)
    result = await ViewImage(image_path="image", **options).run(desk.bench)
    [seen] = result.effects
    return result.text, desk.bench.blobs.path(seen.digest).read_bytes()


async def test_a_photo_is_turned_upright_scaled_down_and_stripped(desk):
    assert b"SampleCamera" in sample("photo.jpg")
    _, shown = await view(desk, sample("photo.jpg"))
    desk.bench.folders.write("shown", shown)

    assert b"SampleCamera" not in shown
    # It is stored on its side, with a red band at the left that belongs at the top.
    code = (
        "from PIL import Image; i = Image.open('shown'); print(i.size, [i.getpixel((9, y))[1] > 99 for y in (9, -9)])"
    )
    assert await desk.python(code) == "(895, 1342) [False, True]"


async def test_a_phones_format_and_a_pdfs_page_become_common_images(desk):
    for name, about in (("photo.heic", "600 by 400 pixels"), ("scan.pdf", "page 1 of 1")):
        text, shown = await view(desk, sample(name))
        assert about in text
        assert shown.startswith((b"\x89PNG", b"\xff\xd8"))


async def test_what_cannot_be_shown_says_why(desk):
    await desk.python("from PIL import Image; Image.new('1', (12000, 12000)).save('huge.png')")
    with pytest.raises(ToolError, match="12000 by 12000 pixels"):
        await ViewImage(image_path="huge.png").run(desk.bench)
    with pytest.raises(ToolError, match="damaged"):
        await view(desk, sample("photo.jpg")[:15000])
    with pytest.raises(ToolError, match="its last page is 1"):
        await view(desk, sample("scan.pdf"), page=2)
    with pytest.raises(FolderError, match="no such file"):
        await ViewImage(image_path="gone.png").run(desk.bench)


async def test_with_no_sandbox_only_a_small_common_image_is_passed_on(bare_desk):
    assert (await view(bare_desk, sample("photo.jpg")))[1] == sample("photo.jpg")
    for content in (sample("photo.heic"), sample("photo.jpg") + bytes(3 * 2**20)):
        with pytest.raises(ToolError, match="only a PNG, JPEG, GIF or WebP of up to 3 MB"):
            await view(bare_desk, content)
    [problem] = (await bare_desk.send({"photo.heic": sample("photo.heic")})).problems
    assert problem.startswith("I cannot look at “photo.heic”: with no sandbox")
