"""The folders that memkit keeps for itself inside a wiki."""

IMPORTED_FOLDER = "records/imported"
USES_FOLDER = "records/uses"

LOCAL_FOLDER = ".memkit"
BACKUPS_FOLDER = f"{LOCAL_FOLDER}/backups"
