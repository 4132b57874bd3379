import pytest
from botocore.exceptions import ClientError
from cryptography.exceptions import InvalidTag
from hypothesis import given
from hypothesis import strategies as st

from proofscan.aws.items import Key, Record, from_attribute, to_attribute
from proofscan.aws.sealing import seal, unseal
from proofscan.aws.tables import Query, main_table
from proofscan.aws.writes import ABSENT, ConditionFailedError, commit
from proofscan.local.cloud.calls import AwsError
from proofscan.model.errors import InvalidInputError

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


class Counter(Record):
    total: int


@given(json_values)
def test_a_value_comes_back_as_it_went_in(value):
    assert repr(from_attribute(to_attribute(value))) == repr(value)


def test_a_failed_commit_writes_nothing_and_names_the_write(tenant):
    table, (old, new) = main_table(), (Key(f"TEST#{tenant.org_id}", name) for name in "ab")
    table.put(old, Record()).run()
    clash = table.put(old, Record(), condition=ABSENT)
    with pytest.raises(ConditionFailedError) as failure:
        commit(table.put(new, Record()), clash)
    assert failure.value.failed == [clash]
    assert table.get(new, Record) is None


def test_a_commit_counts_once_through_conflicts_and_a_lost_answer(service, tenant):
    key, conflicts = Key(f"TEST#{tenant.org_id}", "counter"), [1, 2]

    def ours(call):
        return call.operation == "TransactWriteItems" and key.pk in str(call.parameters)

    def conflict(call, proceed):
        if ours(call) and conflicts and conflicts.pop():
            reasons = [{"Code": "TransactionConflict"}]
            raise AwsError("TransactionCanceledException", "", 400, CancellationReasons=reasons)
        return proceed()

    with service.intercepting(conflict):
        commit(main_table().count(key, {"total": 1}))
    with service.failing(ours, lost=True, times=1) as lost:
        commit(main_table().count(key, {"total": 1}))
    assert (conflicts, len(lost), main_table().get(key, Counter).total) == ([], 1, 2)


@pytest.mark.usefixtures("service")
def test_a_sealed_value_opens_only_whole_and_for_its_organization_and_purpose():
    sealed = seal(b"a password", 1, "scan")
    assert unseal(sealed, 1, "scan") == b"a password"
    for org_id, purpose in ((2, "scan"), (1, "playbook")):
        with pytest.raises(ClientError):
            unseal(sealed, org_id, purpose)
    with pytest.raises(InvalidTag):
        unseal(sealed[:-1] + bytes([sealed[-1] ^ 1]), 1, "scan")


@pytest.mark.parametrize("limit", [1, 2, 3, 9])
def test_pages_run_on_from_one_prefix_to_the_next(tenant, limit):
    table, pk = main_table(), f"TEST#{tenant.org_id}"
    names = ["a1", "a2", "b1", "d1", "d2", "e1"]
    commit(*(table.put(Key(pk, name), Counter(total=n)) for n, name in enumerate(names)))
    query = Query(pk, prefix=("a", "c", "d"))

    pages = [table.page(query, Counter, limit)]
    while pages[-1].next_cursor:
        pages.append(table.page(query, Counter, limit, pages[-1].next_cursor))

    assert [each.total for page in pages for each in page.items] == [0, 1, 3, 4]
    with pytest.raises(InvalidInputError):
        table.page(query, Counter, cursor=query.cursor_after({"pk": pk, "sk": "b1"}))
