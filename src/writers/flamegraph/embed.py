"""Usage: embed.py PAGE STYLE SCRIPT... HEADER. Joins the page's files into C arrays for either side of its data."""
import base64
import hashlib
import sys
from pathlib import Path


def inline(page: str, marker: str, content: str) -> str:
    """Also gives the content's hash to the Content-Security-Policy, which lets nothing else run."""
    digest = base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
    return page.replace(f"@{marker}_HASH@", f"sha256-{digest}").replace(f"@{marker}@", content)


def c_array(name: str, text: str) -> str:
    rows = (",".join(map(str, line)) for line in text.encode().splitlines(keepends=True))
    return f"static const unsigned char {name}[] = {{\n" + ",\n".join(rows) + "\n};\n"


def main() -> None:
    page, style, *scripts = (Path(path).read_text(encoding="utf-8") for path in sys.argv[1:-1])
    before, after = inline(inline(page, "STYLE", style), "SCRIPT", "".join(scripts)).split("@DATA@")
    Path(sys.argv[-1]).write_text(c_array("page_before_data", before) + c_array("page_after_data", after))


if __name__ == "__main__":
    main()
