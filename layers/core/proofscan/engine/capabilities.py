"""What a flaw needs from an attacker and what it grants: the links of an attack chain."""

from enum import StrEnum


class Capability(StrEnum):
    RUN_SCRIPT = "run_script"
    LURE_VICTIM = "lure_victim"
    FRAME_PAGE = "frame_page"
    FORGE_REQUEST = "forge_request"
    READ_AS_VICTIM = "read_as_victim"
    READ_TRAFFIC = "read_traffic"
    STEAL_SESSION = "steal_session"
    STEAL_PASSWORD = "steal_password"
    FORGE_IDENTITY = "forge_identity"
    READ_DATABASE = "read_database"
    READ_FILES = "read_files"
    READ_SOURCE = "read_source"
    READ_SECRETS = "read_secrets"
    RUN_CODE = "run_code"
    REACH_INTERNAL = "reach_internal"
    READ_OTHERS_DATA = "read_others_data"
    CHANGE_OTHERS_DATA = "change_others_data"
    RAISE_PRIVILEGE = "raise_privilege"
    LEARN_INTERNALS = "learn_internals"
