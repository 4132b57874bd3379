"""Single sign-on through an organization's OpenID Connect provider."""
