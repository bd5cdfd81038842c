"""Time, peak memory and error of every registered operator, by shape, type and thread count."""

import cykern
from cykern import ops
from cykern._bench.cases import Case, cases, error_of, exact_answer


class _Operator:
    cases: dict[str, Case]

    def setup(self, label: str, threads: int = 1) -> None:
        cykern.set_num_threads(threads)
        self.inputs, self.attributes = self.cases[label].arguments()
        self.call = self.cases[label].call(self.inputs, self.attributes)


class _Speed(_Operator):
    param_names = ("case", "threads")

    def time_call(self, label: str, threads: int) -> None:
        self.call()

    def peakmem_call(self, label: str, threads: int) -> None:
        self.call()


class _Accuracy(_Operator):
    param_names = ("case",)
    unit = "ULP, or codes"

    def track_error(self, label: str) -> float:
        case, arguments = self.cases[label], (self.inputs, self.attributes)
        return error_of(case, self.call(), exact_answer(case, *arguments), *arguments)


for _name in ops.names():
    _cases = {case.label: case for case in cases(_name)}
    _title = _name.title().replace(".", "").replace("_", "")
    for _class, _base, _params in [(_title, _Speed, [[1, 2]]), (f"{_title}Accuracy", _Accuracy, [])]:
        globals()[_class] = type(
            _class, (_base,), {"cases": _cases, "params": [list(_cases), *_params], "__module__": __name__}
        )
