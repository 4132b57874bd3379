// A rule as rows of tests and actions. A condition too deep for rows is edited as JSON.
import { call } from "./api.js";
import { perform } from "./console.js";
import { counted, fill, fromTemplate, working } from "./feedback.js";
import { bodyOf, showChosenParts, valueOf } from "./fields.js";

const form = document.getElementById("rule");
const tests = document.getElementById("tests");
const actions = document.getElementById("actions");
const asJson = form.elements.if;

function addTest({ name = "min_severity", value, negated = false } = {}) {
  const row = fromTemplate("test-row");
  const [sense, test] = row.querySelectorAll("select");
  const showValue = () => row.querySelector("span").replaceChildren(fromTemplate(`test-${test.value}`));
  sense.value = negated ? "not" : "";
  test.value = name;
  test.addEventListener("change", showValue);
  showValue();
  if (value !== undefined) row.querySelector("span > *").value = value;
  tests.append(row);
  return row;
}

function readTest(row) {
  const [sense, test, value] = row.querySelectorAll("select, input");
  const condition = { [test.value]: valueOf(value) };
  return sense.value ? { not: condition } : condition;
}

function addAction(action) {
  const row = fromTemplate("action-row");
  const [receiver, target] = row.querySelectorAll("select");
  const showTarget = () => { target.hidden = !receiver.value.startsWith("playbook "); };
  if (action) {
    receiver.value = `${action.type} ${action.webhook_id ?? action.playbook_id}`;
    target.value = action.target ?? "";
  }
  receiver.addEventListener("change", showTarget);
  showTarget();
  actions.append(row);
  return row;
}

function readAction(row) {
  const [receiver, target] = row.querySelectorAll("select");
  const [type, id] = receiver.value.split(" ");
  return type === "playbook" ? { type, playbook_id: id, target: target.value || null } : { type, webhook_id: id };
}

// One test with one value that a row offers, perhaps negated, as a row; otherwise undefined.
function rowOf(condition, negated = false) {
  const [[name, given], ...others] = Object.entries(condition);
  if (others.length) return undefined;
  if (name === "not") return negated ? undefined : rowOf(given, true);
  const values = name === "label" ? Object.entries(given).map((pair) => pair.join("=")) : [given].flat();
  if (values.length > 1 || !document.getElementById(`test-${name}`)) return undefined;
  const value = String(values[0]);
  const { options } = fromTemplate(`test-${name}`);
  const offered = !options || [...options].some((option) => option.value === value);
  return offered ? { name, value, negated } : undefined;
}

function showCondition(condition) {
  const entries = Object.entries(condition);
  const group = entries.length === 1 && ["all", "any"].find((name) => condition[name]);
  const members = group ? condition[group] : entries.map((entry) => Object.fromEntries([entry]));
  const rows = members.map((member) => rowOf(member));
  const simple = rows.every(Boolean);
  form.elements._match.value = simple ? group || "all" : "json";
  if (simple) rows.forEach(addTest);
  else asJson.value = JSON.stringify(condition, null, 2);
}

function conditionOfRows(group) {
  const members = [...tests.children].map(readTest);
  return members.length > 1 ? { [group]: members } : members[0] ?? null;
}

async function readRule() {
  const match = form.elements._match.value;
  const rows = match === "json" ? {} : { if: conditionOfRows(match) };
  return { ...await bodyOf(form), ...rows, then: [...actions.children].map(readAction) };
}

async function dryRun() {
  const result = document.getElementById("dry-run-result");
  result.hidden = true;
  const rule = { name: "Draft", ...await readRule() };
  const run = await call("POST", "/triggers/rules/dry-run", { rule, scan_id: form.elements._scan.value });
  fill(result, {
    outcome: run.would_fire ? "It would have fired." : "It would not have fired.",
    matched: `${run.matched} of ${counted(run.events, "event")} of this kind met the condition.`,
  });
  result.querySelector("ol").replaceChildren(...run.firings.map((firing) => fromTemplate("firing", {
    subject: firing.finding?.title ?? firing.change?.description ?? firing.target,
    actions: firing.actions.map(({ type, status, reason }) => `${type}: ${reason ?? status}`).join("; ")
      || "Resting after the firing before",
  })));
  result.hidden = false;
}

let lastGroup = "all";
form.addEventListener("change", ({ target }) => {
  if (target.name !== "_match") return;
  if (target.value !== "json") lastGroup = target.value;
  else if (tests.children.length && form.querySelector("#tests :invalid") === null) {
    asJson.value = JSON.stringify(conditionOfRows(lastGroup), null, 2);
  }
});

form.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-does]");
  const deeds = {
    "add-test": () => addTest().querySelector("select").focus(),
    "add-action": () => addAction().querySelector("select").focus(),
    "dry-run": () => working(button, button.closest("section"), dryRun),
    remove() {
      button.closest("section").querySelector("[data-does^=add]").focus();
      button.closest("li").remove();
    },
  };
  deeds[button?.dataset.does]?.();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  working(event.submitter, form, async () => perform(form, await readRule()));
});

const saved = JSON.parse(form.dataset.saved ?? "null");
showCondition(saved?.if ?? {});
if (form.elements._match.value === "any") lastGroup = "any";
for (const action of saved?.then ?? [null]) addAction(action);
showChosenParts(form);
