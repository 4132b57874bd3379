"""Windows and the JVM are not at hand, so these stand-ins accept only what each of them does."""

import ntpath
import re
from html import escape

from tests.injection.sites import Site, summary_of
from tests.support.scanning import page

CODE, TEMPLATE = "code_injection", "template_injection"
DRIVE = {
    r"c:\site\docs\terms.txt": "Be kind to one another.",
    r"c:\windows\win.ini": "; for 16-bit app support\n[fonts]",
}


def read_on_windows(name):
    content = DRIVE.get(ntpath.normpath(ntpath.join(r"c:\site\docs", name)).lower())
    return page(content or "No such file", 200 if content else 404, {"Server": "Microsoft-IIS"})


def cmd(line):
    """`&` starts another command unless it is in double quotes. There is no `expr` or `sleep`."""
    printed = []
    for command in re.findall(r'(?:"[^"]*"?|[^&"])+', line):
        if found := re.fullmatch(r"set /a (\d+)-(\d+)", command):
            printed.append(str(int(found[1]) - int(found[2])))
        else:
            printed.append("Reply" if command == "ping intranet" else "Not recognized")
    return " ".join(printed)


def load_entities(document):
    name, address = re.search(r'<!ENTITY (\w+) SYSTEM "file://(.*?)"', document).groups()
    return escape(document.replace(f"&{name};", DRIVE[ntpath.normpath(f"c:{address}")]))


def test_windows_files_and_commands():
    site = Site()
    site.add("file", read_on_windows, "terms.txt", "path_traversal")
    site.add("basename", lambda v: read_on_windows(ntpath.basename(v)), "terms.txt")
    site.add("ping", lambda v: cmd(f"ping {v}"), "intranet", "command_injection")
    site.add("cleaned", lambda v: cmd("ping " + v.replace("&", "")), "intranet")
    site.add("xml", lambda v: load_entities(v) if "ENTITY" in v else "Read", "<a>b</a>", "xxe")
    site.assert_judged_rightly(checks=["path_traversal", "command_injection", "xxe"])


def evaluating(math_class):
    def evaluate(expression):
        if call := re.fullmatch(rf"{math_class}\.subtractExact\((\d+),(\d+)\)", expression):
            # Java reads a number without a suffix as a 32-bit one.
            assert max(map(int, call.groups())) < 2**31
            return str(int(call[1]) - int(call[2]))
        return page(int(expression), headers={"Server": "Jetty"})

    return evaluate


def test_expressions_on_the_jvm():
    site = Site()
    site.add("spring", evaluating(r"T\(java\.lang\.Math\)"), "12", CODE)
    site.add("script", evaluating(r"java\.lang\.Math"), "12", CODE)
    site.add("without_classes", evaluating("Math"), "12")
    result = site.assert_judged_rightly(checks=[CODE], depth="deep")
    assert "Spring" in summary_of(result, "/spring")


def test_the_template_syntaxes_of_the_jvm_and_dot_net():
    def rendering(syntax):
        pattern = syntax.replace("PRODUCT", r"(\d+) ?\* ?(\d+)")
        return lambda v: escape(re.sub(pattern, lambda it: str(int(it[1]) * int(it[2])), v))

    site = Site()
    for name, syntax in {
        "freemarker": r"\$\{PRODUCT\}",
        "ognl": r"%\{PRODUCT\}",
        "razor": r"@\(PRODUCT\)",
        "thymeleaf": r"\[\[\$\{PRODUCT\}\]\]",
        "velocity": r"#set\(\$n=PRODUCT\)\$n",
    }.items():
        site.add(name, rendering(syntax), "you", TEMPLATE)
    site.add("variable", escape, "you")
    site.assert_judged_rightly(checks=[TEMPLATE])
