"""Ways to add a term to an SQL statement without changing which rows it reaches.

The value may stand in a comparison, a list, a pattern or a function's argument. A joint gives the
value itself in each of them, or NULL if the term is NULL. A database that would read it otherwise
must refuse it: a plain `' AND ...` in `IN ('...')` is the key 1 to SQLite and MySQL, or the number
0, which MySQL finds equal to almost any text.
"""

NUMBER = "{value}-0*{term}"
COLUMN_LIST = "{value},NULLIF(0*{term},0)"
# MySQL would read `||` as OR, but has no `rtrim` of two arguments.
CONCATENATED = "{value}'||substr(rtrim('x','x'),{term})||'"
# For columns that are not text, and for SQL Server. SQLite has no `ALL` and MySQL no such cast.
CONJOINED = "{value}' AND {term}>ALL(SELECT CAST(0 AS SMALLINT))AND 'x' LIKE 'x"
# Always NULL, so it can only wait. The term must be one that only MySQL knows.
MYSQL_NULL = "{value}'=NULLIF(1,1) AND {term}>0 AND 'x' NOT LIKE 'y"

# The value in SQLite and PostgreSQL, with no space, bracket or comma for a filter to drop.
BARE_CONCATENATED = "{value}'||CASE'x'WHEN'x'THEN''WHEN''NOTNULL/**/THEN''END||'"

# These take a condition and have no brackets or commas. MySQL has no `NOTNULL`.
PLAIN_NUMBER = "{value}-CASE WHEN {term} THEN 0 END"
PLAIN_CONCATENATED = "{value}'||CASE WHEN {term} AND 1 NOTNULL THEN '' END||'"

# As subqueries these wait once, not once a row.
MYSQL_WAIT = "(SELECT COUNT(s)+1 FROM(SELECT SLEEP({seconds})s)w)"
POSTGRES_WAIT = "(SELECT 1 FROM pg_sleep({seconds}))"


def double_quoted(joint: str) -> str:
    return joint.replace("'", '"')


def same_text(value: str, quote: str = "'", gap: str = "\n") -> list[str]:
    """Spellings of a quoted value, of which most databases understand one."""
    return [BARE_CONCATENATED.replace("'", quote).format(value=value), adjacent(value, quote, gap)]


def adjacent(value: str, quote: str, gap: str) -> str:
    """MySQL joins adjacent strings, and PostgreSQL does if the gap is a line break."""
    return f"{value}{quote}{gap}{quote}"


def around_a_comment(value: str) -> list[tuple[str, str]]:
    """What stands before and behind a comment's text in spellings of the value, bare or quoted."""
    spellings = f"{value}/**/", adjacent(value, "'", "/**/"), BARE_CONCATENATED.format(value=value)
    parts = (each.rpartition("/**/") for each in spellings[not value.isdigit() :])
    return [(f"{before}/* ", f" */{behind}") for before, _, behind in parts]


def mysql_comments(value: str, quote: str, number: int) -> tuple[str, str]:
    """The value in valid MySQL, and an invalid anagram of that.

    MySQL joins adjacent strings. It skips a comment that names a later version than its own and
    runs one that names an earlier, so only it cares which of the two holds the stray `x`.
    """
    digits = f"{number % 10_000:04}"
    start, middle, end = f"{value}{quote}/*!99{digits} ", f"*//*!3{digits} ", f"*/{quote}"
    return f"{start}x{middle}{end}", f"{start}{middle}x{end}"
