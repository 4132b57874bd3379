// Resumes a session if there is one; otherwise a password, single sign-on or an invitation.
import { call, resumeSession } from "./api.js";
import { fill, showRefusal, working } from "./feedback.js";
import { bodyOf } from "./fields.js";

const LAST_SSO_ORGANIZATION = "proofscan-organization";
const { next } = document.querySelector("[data-next]").dataset;
const forms = Object.fromEntries([...document.forms].map((form) => [form.getAttribute("id"), form]));
const token = new URLSearchParams(location.hash.slice(1)).get("invitation");
let invitation;

function show(name, refusal) {
  for (const view of document.querySelectorAll("main > *")) view.hidden = view.id !== name;
  document.querySelector(`#${name} :is(a, input:not([type=hidden], [readonly]):enabled)`)?.focus();
  if (refusal) showRefusal(forms[name], refusal);
}

async function leaveForProvider(organization) {
  const body = { next, invitation: invitation && token };
  const answer = await call("POST", `/auth/sso/${organization}/start`, body);
  localStorage.setItem(LAST_SSO_ORGANIZATION, organization);
  location.assign(answer.authorization_url);
}

const SUBMISSIONS = {
  async password(body) {
    try {
      await call("POST", "/auth/login", body);
      location.replace(next);
    } catch (refusal) {
      if (refusal.code !== "sso_required") throw refusal;
      show("sso", refusal);
    }
  },
  sso: (body) => leaveForProvider(body.org_id),
  async invitation(body, button) {
    if (button.value === "sso") return leaveForProvider(invitation.org_id);
    await call("POST", "/auth/invitations/accept", { ...body, token });
    return location.replace(next);
  },
};

async function begin() {
  const home = document.querySelector("#elsewhere a");
  if (home.origin !== location.origin) {
    home.href = home.origin + location.pathname + location.search + location.hash;
    show("elsewhere");
  } else if (token) {
    invitation = await call("POST", "/auth/invitations/preview", { token });
    const form = fill(forms.invitation, { organization: invitation.org_name, role: invitation.role });
    form.elements._email.value = invitation.email;
    if (invitation.sso_required) form.querySelector("fieldset").remove();
    show("invitation");
  } else if (await resumeSession()) {
    location.replace(next + (next.includes("#") ? "" : location.hash));
  } else {
    show("password");
  }
}

for (const [name, submit] of Object.entries(SUBMISSIONS)) {
  forms[name].addEventListener("submit", (event) => {
    event.preventDefault();
    const button = event.submitter;
    working(button, forms[name], async () => submit(await bodyOf(forms[name]), button));
  });
}
for (const button of document.querySelectorAll("[data-shows]")) {
  button.addEventListener("click", () => show(button.dataset.shows));
}
// An invitation pasted into a tab that is already here changes only the fragment.
addEventListener("hashchange", () => location.reload());
forms.sso.elements.org_id.value ||= localStorage.getItem(LAST_SSO_ORGANIZATION) ?? "";
begin().catch((refusal) => show("password", refusal));
