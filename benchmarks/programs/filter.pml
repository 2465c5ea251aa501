/* The filter lock for 4 threads, statement for statement as in filter.prog. */
byte level0, level1, level2, level3, victim1, victim2, victim3, owner;

active proctype P0() {
  byte r;
again:
level_1: level0 = 1; victim1 = 0;
wait_1: r = victim1; if :: r != 0 -> goto level_2 :: else fi;
  r = level1; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level2; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level3; if :: r >= 1 -> goto wait_1 :: else fi;
level_2: level0 = 2; victim2 = 0;
wait_2: r = victim2; if :: r != 0 -> goto level_3 :: else fi;
  r = level1; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level2; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level3; if :: r >= 2 -> goto wait_2 :: else fi;
level_3: level0 = 3; victim3 = 0;
wait_3: r = victim3; if :: r != 0 -> goto enter :: else fi;
  r = level1; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level2; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level3; if :: r >= 3 -> goto wait_3 :: else fi;
enter: owner = 0; r = owner; assert(r == 0);
  level0 = 0; goto again
}

active proctype P1() {
  byte r;
again:
level_1: level1 = 1; victim1 = 1;
wait_1: r = victim1; if :: r != 1 -> goto level_2 :: else fi;
  r = level0; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level2; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level3; if :: r >= 1 -> goto wait_1 :: else fi;
level_2: level1 = 2; victim2 = 1;
wait_2: r = victim2; if :: r != 1 -> goto level_3 :: else fi;
  r = level0; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level2; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level3; if :: r >= 2 -> goto wait_2 :: else fi;
level_3: level1 = 3; victim3 = 1;
wait_3: r = victim3; if :: r != 1 -> goto enter :: else fi;
  r = level0; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level2; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level3; if :: r >= 3 -> goto wait_3 :: else fi;
enter: owner = 1; r = owner; assert(r == 1);
  level1 = 0; goto again
}

active proctype P2() {
  byte r;
again:
level_1: level2 = 1; victim1 = 2;
wait_1: r = victim1; if :: r != 2 -> goto level_2 :: else fi;
  r = level0; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level1; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level3; if :: r >= 1 -> goto wait_1 :: else fi;
level_2: level2 = 2; victim2 = 2;
wait_2: r = victim2; if :: r != 2 -> goto level_3 :: else fi;
  r = level0; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level1; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level3; if :: r >= 2 -> goto wait_2 :: else fi;
level_3: level2 = 3; victim3 = 2;
wait_3: r = victim3; if :: r != 2 -> goto enter :: else fi;
  r = level0; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level1; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level3; if :: r >= 3 -> goto wait_3 :: else fi;
enter: owner = 2; r = owner; assert(r == 2);
  level2 = 0; goto again
}

active proctype P3() {
  byte r;
again:
level_1: level3 = 1; victim1 = 3;
wait_1: r = victim1; if :: r != 3 -> goto level_2 :: else fi;
  r = level0; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level1; if :: r >= 1 -> goto wait_1 :: else fi;
  r = level2; if :: r >= 1 -> goto wait_1 :: else fi;
level_2: level3 = 2; victim2 = 3;
wait_2: r = victim2; if :: r != 3 -> goto level_3 :: else fi;
  r = level0; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level1; if :: r >= 2 -> goto wait_2 :: else fi;
  r = level2; if :: r >= 2 -> goto wait_2 :: else fi;
level_3: level3 = 3; victim3 = 3;
wait_3: r = victim3; if :: r != 3 -> goto enter :: else fi;
  r = level0; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level1; if :: r >= 3 -> goto wait_3 :: else fi;
  r = level2; if :: r >= 3 -> goto wait_3 :: else fi;
enter: owner = 3; r = owner; assert(r == 3);
  level3 = 0; goto again
}
