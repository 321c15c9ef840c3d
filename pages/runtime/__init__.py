"""What runs the pages: the feed, the component, dialogs and downloads. Only this knows Streamlit's insides."""
