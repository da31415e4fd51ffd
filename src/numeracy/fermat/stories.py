"""What the story asks, for the problems whose Original shows an operand's value twice.

There the equation cannot say which place in the text plays which role, so the audit needs a
reading of the story. These readings are model-labelled. The letters are the question's numbers
from left to right.
"""

_PROBLEMS = {
    "a*b": (362,),
    "a/b": (436, 462),
    "b/a": (441, 445),
    "a+b-c": (533, 557, 581, 600, 612, 615),
    "a-b+c": (637, 656, 666, 705, 713),
    "(a+b)*c": (727, 736, 749, 758, 761, 763, 787, 790, 794, 813, 814, 815),
    "a*(b+c)": (729, 748, 785, 792, 801, 803, 807, 808, 816),
    "(a+b)/c": (822, 826, 852, 864, 877, 888),
    "(b+c)/a": (860, 861, 862),
    "(b+d)/a": (883,),
    "(c+d)/a": (874,),
    "(a-b)*c": (914, 931, 940, 941, 961, 1008),
    "(a-c)*b": (917,),
    "a*(b-c)": (934, 952, 953, 972, 1006),
    "(b-a)*c": (944, 984, 993, 996),
    "(a-b)/c": (1065, 1069),
}
STORIES = {problem: formula for formula, problems in _PROBLEMS.items() for problem in problems}
