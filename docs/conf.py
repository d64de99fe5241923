"""Settings of the manual. With ``-t offline``, examples that download data are not run."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

import sknbon

project = "sknbon"
release = sknbon.__version__
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates"]
default_role = "code"
smartquotes = False  # "auto" is Python
toc_object_entries_show_parents = "hide"

autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
copybutton_exclude = ".linenos, .gp, .go"

html_theme = "pydata_sphinx_theme"
html_title = project
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_copyright = html_show_sourcelink = False
html_sidebars = {page: [] for page in ("index", "quickstart", "scoreboard", "development")}
# With a sidebar on both sides, code and tables would be cut off.
html_theme_options = {"secondary_sidebar_items": {"**": [], "scoreboard": ["page-toc"]}}

os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # they would stand in the examples' output
_examples = Path(__file__).parents[1] / "examples"
_lacking = ["fetch_"] if "offline" in tags else []  # noqa: F821
_lacking += [] if find_spec("sentence_transformers") else ["encoder="]
_to_run = [
    path.name
    for path in _examples.glob("plot_*.py")
    if not any(need in path.read_text(encoding="utf-8") for need in _lacking)
]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": "|".join(map(re.escape, sorted(_to_run))),
    "ignore_pattern": r"demo\.py",
    "within_subsection_order": "FileNameSortKey",
    "backreferences_dir": "generated/examples",
    "doc_module": ("sknbon",),
    "download_all_examples": False,
    "write_computation_times": False,
    "image_srcset": ["2x"],
}
