pytest_plugins = ["graphferry.testing", "pytester"]
