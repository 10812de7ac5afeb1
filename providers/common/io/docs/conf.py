project = "XCom files"
html_theme = "alabaster"
html_show_copyright = False
exclude_patterns = ["_build"]
