"""The local DynamoDB is atomic, pages as DynamoDB does, and does not slow down as it fills."""

import json
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from boto3.dynamodb.conditions import Attr
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st

from proofscan.aws import clients
from proofscan.aws.items import Key, Record, to_item
from proofscan.aws.tables import Query, main_table
from proofscan.aws.writes import ABSENT, ConditionFailedError, commit
from proofscan.local.cloud.database import Database
from proofscan.local.cloud.table_reads import TableReads
from proofscan.local.definition import stack

pytestmark = pytest.mark.usefixtures("service")

TABLE = "proofscan-main-table"


class Note(Record):
    count: int = 0
    text: str = ""


def fresh():
    return f"TEST#{secrets.token_hex(8)}"


def test_racing_conditional_writes_grant_exactly_the_limit():
    key = Key(fresh(), "counter")
    take = main_table().update(key, add={"count": 1}, condition=ABSENT | Attr("count").lt(100))

    def attempt(number):
        try:
            commit(take) if number % 2 else take.run()
        except ConditionFailedError:
            return 0
        return 1

    with ThreadPoolExecutor(50) as threads:
        assert sum(threads.map(attempt, range(150))) == 100
    assert main_table().get(key, Note).count == 100


def test_a_cancelled_transaction_changes_nothing():
    table, pk = main_table(), fresh()
    commit(*(table.put(Key(pk, sk), Note(text=sk)) for sk in "abc"))
    refused = table.put(Key(pk, "c"), Note(), condition=ABSENT)

    with pytest.raises(ConditionFailedError) as failure:
        commit(
            table.update(Key(pk, "a"), add={"count": 1}),
            table.delete(Key(pk, "b")),
            table.put(Key(pk, "d"), Note()),
            refused,
        )

    assert failure.value.failed == [refused]
    assert list(table.all(Query(pk), Note)) == [Note(text=sk) for sk in "abc"]


def test_a_transaction_whose_answer_was_lost_counts_once(service):
    key = Key(fresh(), "counter")

    with service.failing(lambda call: key.pk in str(call.parameters), lost=True, times=1) as lost:
        commit(main_table().update(key, add={"count": 1}))

    assert len(lost) == 1
    assert main_table().get(key, Note).count == 1


@pytest.mark.parametrize(
    "writes",
    [
        lambda table, key: [table.put(key, Note(text="x" * 410_000))],
        lambda table, key: [table.update(key, assign={"text": "x" * 410_000})],
        lambda table, key: [table.put(key, Note()), table.delete(key)],
        lambda table, key: [table.put(Key(key.pk, str(n)), Note()) for n in range(101)],
        lambda table, key: [table.put(Key(key.pk, ""), Note())],
        lambda table, key: [table.put(Key(key.pk, "\ud800"), Note())],
    ],
    ids=["large", "grown large", "one item twice", "101 items", "empty key", "surrogate"],
)
def test_what_dynamodb_refuses_is_refused(writes):
    key = Key(fresh(), "a")

    with pytest.raises(ClientError, match="ValidationException"):
        commit(*writes(main_table(), key))
    assert list(main_table().all(Query(key.pk), Note)) == []


sort_keys = st.text("ab#é\U0010ffff", min_size=1, max_size=3)


@settings(max_examples=40)
@given(
    items=st.dictionaries(sort_keys, sort_keys, min_size=1, max_size=12),
    narrowing=st.one_of(st.just(""), sort_keys, st.lists(sort_keys, min_size=2, max_size=2)),
    index=st.sampled_from([None, "gsi1"]),
    descending=st.booleans(),
    limit=st.integers(1, 4),
)
def test_pages_hold_each_match_once_and_in_order(items, narrowing, index, descending, limit):
    table, pk = main_table(), fresh()
    commit(*(table.put(Key(pk, sk), Note(text=sk), gsi1=Key(pk, items[sk])) for sk in items))
    between = tuple(sorted(narrowing)) if isinstance(narrowing, list) else None
    query = Query(pk, "" if between else narrowing, between, index, descending)
    ordered = sorted(((items[sk] if index else sk, sk) for sk in items), reverse=descending)
    expected = [
        sk
        for key, sk in ordered
        if (between[0] <= key <= between[1] if between else key.startswith(narrowing))
    ]

    pages = [table.page(query, Note, limit)]
    while pages[-1].next_cursor:
        pages.append(table.page(query, Note, limit, pages[-1].next_cursor))

    assert [note.text for page in pages for note in page.items] == expected


class Labelled(Note):
    labels: dict[str, str] = {}
    flag: bool | None = None


@pytest.mark.parametrize(
    ("where", "counts"),
    [
        (Attr("labels.team").eq("red"), [1]),
        (Attr("flag").eq(False), [1]),
        (Attr("flag").not_exists(), [0]),
        (Attr("flag").attribute_type("NULL"), [2]),
        (Attr("text").contains('"ü') | Attr("count").lt(1), [0, 2]),
    ],
)
def test_a_filter_sees_nested_absent_and_null_attributes(where, counts):
    table, pk = main_table(), fresh()
    notes = [
        Note(),
        Labelled(count=1, labels={"team": "red"}, flag=False),
        Labelled(count=2, text='a"ü'),
    ]
    commit(*(table.put(Key(pk, str(note.count)), note) for note in notes))

    assert [note.count for note in table.all(Query(pk, where=where), Note)] == counts


def test_a_page_ends_at_a_megabyte_before_it_is_filtered():
    table, pk = main_table(), fresh()
    commit(*(table.put(Key(pk, str(n)), Note(count=n, text="x" * 300_000)) for n in range(6)))
    query = Query(pk, where=Attr("count").eq(5))

    first = clients.dynamodb().query(TableName=table.name, **query.parameters(""))

    assert first["Items"] == []
    assert "LastEvaluatedKey" in first
    assert [note.count for note in table.all(query, Note)] == [5]


@pytest.fixture
def store(tmp_path):
    tables = stack().named("AWS::DynamoDB::Table")
    with closing(Database(tmp_path / "data.sqlite")) as database:
        yield database, TableReads(database, tables)


def fill(database, numbers, **extra):
    with database.transaction() as connection:
        for sk in (f"k{number:05}" for number in numbers):
            item = to_item({"pk": "p", "sk": sk, "gsi1pk": "p", "gsi1sk": sk, **extra})
            connection.execute(
                "INSERT INTO items VALUES (?, 'p', ?, ?)", (TABLE, sk, json.dumps(item))
            )


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("index", [None, "gsi1"])
def test_a_page_from_the_middle_of_10_000_items_reads_only_itself(store, index, descending):
    database, reads = store
    fill(database, range(10_000))
    start = to_item({"pk": "p", "sk": "k05000", "gsi1pk": "p", "gsi1sk": "k05000"})
    request = Query("p", index=index, descending=descending).parameters("k")
    steps = []
    with database.transaction() as connection:
        connection.set_progress_handler(lambda: steps.append(1), 1)

    page = reads.operations()["Query"](
        request | {"TableName": TABLE, "Limit": 10, "ExclusiveStartKey": start}
    )

    assert page["Items"][-1]["sk"]["S"] == ("k04990" if descending else "k05010")
    assert len(steps) < 2000


def test_only_items_past_their_time_expire(store):
    database, reads = store
    fill(database, [1], ttl=int(time.time()) - 60)
    fill(database, [2], ttl=int(time.time()) + 3600)
    fill(database, [3])

    reads.expire()

    assert database.read("SELECT sk FROM items ORDER BY sk") == [("k00002",), ("k00003",)]
