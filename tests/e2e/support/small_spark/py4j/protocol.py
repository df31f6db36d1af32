class Py4JError(Exception):
    pass
