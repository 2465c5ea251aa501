/* Lamport's bakery for 4 threads, statement for statement as in bakery.prog. */
bit choosing0, choosing1, choosing2, choosing3;
byte ticket0, ticket1, ticket2, ticket3, owner;

active proctype P0() {
  byte r, mine;
again: choosing0 = 1; mine = 0;
  r = ticket1; if :: r > mine -> mine = r :: else fi;
  r = ticket2; if :: r > mine -> mine = r :: else fi;
  r = ticket3; if :: r > mine -> mine = r :: else fi;
  if :: mine == 2 -> choosing0 = 0; goto again :: else fi;
  mine = mine + 1; ticket0 = mine; choosing0 = 0;
door1: r = choosing1; if :: r -> goto door1 :: else fi;
queue1: r = ticket1; if :: r != 0 && r < mine -> goto queue1 :: else fi;
door2: r = choosing2; if :: r -> goto door2 :: else fi;
queue2: r = ticket2; if :: r != 0 && r < mine -> goto queue2 :: else fi;
door3: r = choosing3; if :: r -> goto door3 :: else fi;
queue3: r = ticket3; if :: r != 0 && r < mine -> goto queue3 :: else fi;
  owner = 0; r = owner; assert(r == 0);
  ticket0 = 0; goto again
}

active proctype P1() {
  byte r, mine;
again: choosing1 = 1; mine = 0;
  r = ticket0; if :: r > mine -> mine = r :: else fi;
  r = ticket2; if :: r > mine -> mine = r :: else fi;
  r = ticket3; if :: r > mine -> mine = r :: else fi;
  if :: mine == 2 -> choosing1 = 0; goto again :: else fi;
  mine = mine + 1; ticket1 = mine; choosing1 = 0;
door0: r = choosing0; if :: r -> goto door0 :: else fi;
queue0: r = ticket0; if :: r != 0 && r <= mine -> goto queue0 :: else fi;
door2: r = choosing2; if :: r -> goto door2 :: else fi;
queue2: r = ticket2; if :: r != 0 && r < mine -> goto queue2 :: else fi;
door3: r = choosing3; if :: r -> goto door3 :: else fi;
queue3: r = ticket3; if :: r != 0 && r < mine -> goto queue3 :: else fi;
  owner = 1; r = owner; assert(r == 1);
  ticket1 = 0; goto again
}

active proctype P2() {
  byte r, mine;
again: choosing2 = 1; mine = 0;
  r = ticket0; if :: r > mine -> mine = r :: else fi;
  r = ticket1; if :: r > mine -> mine = r :: else fi;
  r = ticket3; if :: r > mine -> mine = r :: else fi;
  if :: mine == 2 -> choosing2 = 0; goto again :: else fi;
  mine = mine + 1; ticket2 = mine; choosing2 = 0;
door0: r = choosing0; if :: r -> goto door0 :: else fi;
queue0: r = ticket0; if :: r != 0 && r <= mine -> goto queue0 :: else fi;
door1: r = choosing1; if :: r -> goto door1 :: else fi;
queue1: r = ticket1; if :: r != 0 && r <= mine -> goto queue1 :: else fi;
door3: r = choosing3; if :: r -> goto door3 :: else fi;
queue3: r = ticket3; if :: r != 0 && r < mine -> goto queue3 :: else fi;
  owner = 2; r = owner; assert(r == 2);
  ticket2 = 0; goto again
}

active proctype P3() {
  byte r, mine;
again: choosing3 = 1; mine = 0;
  r = ticket0; if :: r > mine -> mine = r :: else fi;
  r = ticket1; if :: r > mine -> mine = r :: else fi;
  r = ticket2; if :: r > mine -> mine = r :: else fi;
  if :: mine == 2 -> choosing3 = 0; goto again :: else fi;
  mine = mine + 1; ticket3 = mine; choosing3 = 0;
door0: r = choosing0; if :: r -> goto door0 :: else fi;
queue0: r = ticket0; if :: r != 0 && r <= mine -> goto queue0 :: else fi;
door1: r = choosing1; if :: r -> goto door1 :: else fi;
queue1: r = ticket1; if :: r != 0 && r <= mine -> goto queue1 :: else fi;
door2: r = choosing2; if :: r -> goto door2 :: else fi;
queue2: r = ticket2; if :: r != 0 && r <= mine -> goto queue2 :: else fi;
  owner = 3; r = owner; assert(r == 3);
  ticket3 = 0; goto again
}
