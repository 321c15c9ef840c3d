"""What a page needs beside Streamlit. Only this package knows Streamlit's insides."""

from pages.runtime import navigation, viewer
from pages.runtime.component import Actions, Handler, mount
from pages.runtime.dialogs import close_dialog, conclude, confirm, dialog, ok_button, open_dialog
from pages.runtime.downloads import download
from pages.runtime.fragments import fragment
from pages.runtime.messages import as_markdown, attempt, show_error, tell

__all__ = [
    "Actions",
    "Handler",
    "as_markdown",
    "attempt",
    "close_dialog",
    "conclude",
    "confirm",
    "dialog",
    "download",
    "fragment",
    "mount",
    "navigation",
    "ok_button",
    "open_dialog",
    "show_error",
    "tell",
    "viewer",
]
