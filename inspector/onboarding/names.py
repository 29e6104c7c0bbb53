"""What plants call their columns, in English and Korean."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from inspector.source.column_map import plain_name

_LATER = (
    r"updat|modif|chang|edit|\bmod\b|\bupd\b|review|confirm|verif|label|checked|audit|final|"
    r"수정|변경|갱신|확정|재검|최종"
)
_MACHINE = (
    r"pred|verdict|\bai\b|vision|\baoi\b|auto|machine|model|camera|x ?ray|\bml\b|infer|예측|비전|자동|모델|설비|1차"
)
_HUMAN = (
    r"truth|actual|final|confirm|review|manual|human|verif|audit|\bq[ac]\b|\bgt\b|\btrue\b|\breal\b|operator|disposition|"
    r"re ?(check|inspect|judg)|최종|실제|정답|재검|재판정|확인|확정|육안|작업자|검사자|2차"
)
# As in "result before review" and "result after review".
_BEFORE = r"before|\bpre\b|first|initial|\borig|\braw\b|(검토|재검|리뷰|확인) ?전|최초"
_AFTER = r"after|\bpost\b|second|finding|(검토|리뷰) ?후|판독"
_RESULT = (
    r"result|\brslt\b|\bres\b|judg|decision|class|status|outcome|\b(ok|ng|pass|fail)|reject|defect|"
    r"판정|결과|양불|합부|불량"
)


class _Patterns(NamedTuple):
    """Names that say a role plainly, names that hint at it, and names that rule it out."""

    plain: str
    hinted: str = ""
    ruled_out: str = ""


_NAMES = {
    "time": _Patterns(
        r"insp|\btest|measur|timestamp|^(date ?)?time$|검사|측정",
        r"time|date|\b(at|ts|dt|dttm)\b|일시|시각|시간|일자|날짜",
        _LATER,
    ),
    "changed_at": _Patterns(_LATER),
    "verdict": _Patterns(
        rf"{_MACHINE}|{_BEFORE}", _RESULT, rf"^(?!.*({_BEFORE})).*({_HUMAN}|{_AFTER})|version|\bver\b|\bby\b|버전"
    ),
    "truth": _Patterns(
        rf"{_HUMAN}|{_AFTER}",
        rf"label|target|라벨|레이블|{_RESULT}",
        rf"^(?!.*({_AFTER})).*({_MACHINE})|{_BEFORE}|\bby\b|source|method|"
        r"(operator|er) (id|name)|^operator$|자$|방법|구분",
    ),
    "score": _Patterns(
        r"score|prob|confidence|\bconf\b|anomal|logit|likelihood|점수|확률|스코어|신뢰도",
        rf"decision|\bp\b|{_MACHINE}",
        r"thresh|cut|version|임계|기준",
    ),
    "line": _Patterns(r"\bline|라인|호기", r"machine|equip|\beqp|\bcell$|설비|장비", r"result|speed|판정|결과"),
    "station": _Patterns(
        r"station|\bstn\b|스테이션|검사 ?(공정|기|위치|단계)",
        r"process|\bop(eration)?\b|step|stage|\bside\b|gate|machine|equip|\beqp|tester|" r"공정|설비|장비|^면$",
        r"result|time|판정|결과",
    ),
    "kind_of_station": _Patterns(r"x ?ray|vision|\b(aoi|axi|spi|ict|fct|eol|ct|top|bot(tom)?)\b|비전|엑스레이|외관"),
    "shadow": _Patterns(r"shadow|challenger|candidate|passive|silent|dry ?run|[섀쉐]도|후보|그림자"),
    "live": _Patterns(r"^(is )?(live|active|deciding|production|champion)$"),
    "reviews": _Patterns(
        r"review|audit|finding|truth|label|verif|re ?(check|inspect|judg)|teardown|returns|"
        r"재검|재판정|리뷰|검토|판독|정답|확정"
    ),
    "batch": _Patterns(r"\blot|batch|로트|배치|롯트", r"work ?order|\bwo\b|작업 ?지시", r"size|qty|수량"),
    "unit": _Patterns(
        r"serial|\bs ?n\b|bar ?code|^unit|cell (id|no)|시리얼|일련|바코드|셀 ?(id|번호)",
        r"\b(id|uid|uuid)\b|image|file|path",
    ),
    "truth_source": _Patterns(
        r"(truth|label|check|audit|review|verif)\w* (source|by|type|method|kind)|(found|detected) (by|at|in)|"
        r"(검사|확인|검증|재검|발견|검출) ?(방법|구분|유형|경로)"
    ),
    "model": _Patterns(
        r"(model|ai|algo\w*|recipe) ?(ver|rev)|^model$|(모델|알고리즘) ?버전",
        r"version|^model (id|name)$|버전|^모델명?$",
    ),
    "product": _Patterns(
        r"product(?!ion)|part (no|num|id|code|name)|\bsku\b|\bitem|품번|품목|제품|품명|기종|차종",
        r"^part$|(pcb|board|cell|car) ?model",
        r"kind|serial|구분",
    ),
    "defect_type": _Patterns(
        r"(defect|\bng|fail\w*|reject) (type|code|class|name|mode|reason|cat)|불량 ?(유형|코드|명|종류|항목|내용)",
        ruled_out=rf"{_MACHINE}|{_BEFORE}",
    ),
    # Beside a review's finding, these say enough.
    "code": _Patterns(r"^(code|type|kind|category|class|mode|reason|defect|코드|유형|종류)$"),
    "origin": _Patterns(r"^(source|origin|method|channel|구분|경로|출처)$"),
    "result": _Patterns(rf"{_RESULT}|pred|verdict|label"),
    "shift": _Patterns(r"shift|근무|교대|주야"),
    "breakdown": _Patterns(
        r"mou?ld|cavity|crew|team|\bdie\b|tool|fixture|\bjig|lane|camera|supplier|금형|캐비티|작업조|지그|공급"
    ),
    "trial": _Patterns(
        r"trial|\btry|master|golden|dummy|warm ?up|calib|set ?up|\bis (test|sample)|"
        r"시사출|시타|시험|시생산|마스터|더미|테스트"
    ),
}
PLAIN, HINTED, UNSAID, RULED_OUT = 2, 1, 0, -1
# As in lotNo, AIResult and AI판정.
_WORD_EDGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Za-z])(?=[가-힣])")
_TABLE = r"insp|result|vision|aoi|pred|quality|judg|검사|판정|결과|품질"
_SPARE_TABLE = r"bak|backup|\bold|copy|\bte?mp\b|archive|staging|백업"


def name_fit(role: str, name: str) -> int:
    words = _spaced(name)
    plain, hinted, ruled_out = (bool(pattern and re.search(pattern, words)) for pattern in _NAMES[role])
    if words == role.replace("_", " "):
        return PLAIN
    return RULED_OUT if ruled_out else PLAIN if plain else HINTED if hinted else UNSAID


def table_fit(name: str, columns: Iterable[str]) -> float:
    weights = {"time": 2, "verdict": 2, "truth": 2, "score": 2, "line": 1, "batch": 1, "unit": 1}
    fit = sum(weight * max([0, *(name_fit(role, column) for column in columns)]) for role, weight in weights.items())
    return max(fit + bool(re.search(_TABLE, _spaced(name))) - bool(re.search(_SPARE_TABLE, _spaced(name))), 0)


def review_fit(name: str, columns: Iterable[str]) -> float:
    """How much a table looks like one of reviews: above 0 if it is named so, or has a result beside an identifier."""
    fits = [(name_fit("truth", column), name_fit("unit", column)) for column in columns]
    by_columns = max([0, *(truth for truth, _ in fits)]) * any(unit > UNSAID for _, unit in fits)
    return 0 if re.search(_SPARE_TABLE, _spaced(name)) else 2 * name_fit("reviews", name) + by_columns


def _spaced(name: str) -> str:
    return re.sub(r"[\W_]+", " ", plain_name(_WORD_EDGE.sub(" ", name))).strip()
