"""A farm's own .po files."""

HEADER = """msgid ""
msgstr ""
"X-Language-Name: Polski\\n"
"Plural-Forms: nplurals=3; plural=(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<12 || n%100>14) ? 1 : 2);\\n"
"""
CRITICAL = "oxygen is critical at {do} mg/L"


def po(phrases, header=HEADER):
    return header + "".join(f'\nmsgid "{english}"\nmsgstr "{own}"\n' for english, own in phrases.items())
