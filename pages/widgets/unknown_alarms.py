"""What to add to a site file, for alarms that the agent could not place."""

from collections.abc import Iterable

import streamlit as st

from agent.catalogue import Catalogue
from beltwatch.site import mapping_lines


def how_to_map(catalogue: Catalogue, texts: Iterable[str]) -> None:
    if lines := mapping_lines(catalogue, texts):
        st.caption("Some of these are unknown alarms. To map them, add these lines to your site file.")
        st.code(lines, language="toml")
