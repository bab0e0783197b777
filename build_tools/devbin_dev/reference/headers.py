"""Marks a public header's comments for Doxygen, so that the headers stay plain to read."""

import re

OPENING = re.compile(r"\A(?:/\*.*?\*/|(?://[^\n]*\n)+)", re.S)
# The code before a comment on its line, and the comment.
COMMENT = re.compile(r"^([^\n]*?)(/\*.*?\*/|///[^\n]*)", re.S | re.M)
# Users do not write it, and Doxygen would list each of its classes twice.
INLINE_NAMESPACE = re.compile(r"^(inline namespace v\d+ \{|\}  // namespace v\d+)$", re.M)
SECTION = re.compile(r"/\* ---- (.*?) ----(.*?)\*/", re.S)


def escaped(text: str) -> str:
    """Doxygen takes code and quoted text as it is. Elsewhere, these characters are markup."""
    return re.sub(
        r'(`[^`]*`|"[^"]*"|^///<)|[@<>#%&\\]', lambda found: found[1] or "\\" + found[0], text
    )


def file_comment(comment: str) -> str:
    """An opening comment has examples and tables, so it keeps its layout."""
    lines = [
        re.sub(r"^(/\*| \*|//) ?", "", line) for line in comment.removesuffix("*/").split("\n")
    ]
    return "\n".join(["/** @file", "@verbatim", *lines, "@endverbatim", "*/\n"])


def with_doxygen_comments(header: str) -> str:
    opening = OPENING.match(header)
    if opening is None:
        raise ValueError("a public header must begin with a comment")
    group_end = ""

    def convert(found: re.Match[str]) -> str:
        nonlocal group_end
        code, comment = found[1], found[2]
        if comment.startswith("///") or code.startswith("#"):
            return code + escaped(comment)
        if section := SECTION.fullmatch(comment):
            title, _, text = section[1].partition(": ")
            end, group_end = group_end, "/** @} */\n"
            return f"{end}/** @name {title}\n{escaped(text + section[2])} */\n/** @{{ */"
        return code + ("/**<" if code.strip() else "/**") + escaped(comment[2:])

    body = COMMENT.sub(convert, INLINE_NAMESPACE.sub("", header[opening.end() :]))
    return file_comment(opening[0]) + body + group_end
