/* Peterson's filter lock for four processes, reading one cell per step: 1,861,808 states. */

byte level[4], victim[4], counter;

#define passes (other == _pid || level[other] < level[_pid])

active [4] proctype client() {
    byte other;
outside:
    skip;
announce:
    level[_pid]++;
    victim[level[_pid]] = _pid;
scan:
    if
    :: d_step { other != 3 && passes; other++ }; goto scan
    :: d_step { !passes; other = 0 }; goto recheck
    :: d_step { other == 3 && passes && level[_pid] < 3; other = 0 }; goto announce
    :: d_step { other == 3 && passes && level[_pid] == 3; other = 0 }; goto inside
    fi;
recheck:
    if
    :: victim[level[_pid]] == _pid -> goto scan
    :: victim[level[_pid]] != _pid && level[_pid] < 3 -> goto announce
    :: victim[level[_pid]] != _pid && level[_pid] == 3 -> goto inside
    fi;
inside:
    if
    :: d_step { level[_pid] = 0; counter = (counter + 1) % 8 }; goto outside
    fi
}

ltl enters { [] <> client[0]@outside && [] <> client[0]@scan -> [] <> client[0]@inside }
