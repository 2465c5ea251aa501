/* Lamport's bakery for 3 threads, statement for statement as in bakery.prog. */
bit choosing0, choosing1, choosing2;
byte ticket0, ticket1, ticket2, owner;

active proctype P0() {
  byte r, mine;
again: choosing0 = 1; mine = 0;
  r = ticket1; if :: r > mine -> mine = r :: else fi;
  r = ticket2; if :: r > mine -> mine = r :: else fi;
  if :: mine == 30 -> choosing0 = 0; goto again :: else fi;
  mine = mine + 1; ticket0 = mine; choosing0 = 0;
door1: r = choosing1; if :: r -> goto door1 :: else fi;
queue1: r = ticket1; if :: r != 0 && r < mine -> goto queue1 :: else fi;
door2: r = choosing2; if :: r -> goto door2 :: else fi;
queue2: r = ticket2; if :: r != 0 && r < mine -> goto queue2 :: else fi;
  owner = 0; r = owner; assert(r == 0);
  ticket0 = 0; goto again
}

active proctype P1() {
  byte r, mine;
again: choosing1 = 1; mine = 0;
  r = ticket0; if :: r > mine -> mine = r :: else fi;
  r = ticket2; if :: r > mine -> mine = r :: else fi;
  if :: mine == 30 -> choosing1 = 0; goto again :: else fi;
  mine = mine + 1; ticket1 = mine; choosing1 = 0;
door0: r = choosing0; if :: r -> goto door0 :: else fi;
queue0: r = ticket0; if :: r != 0 && r <= mine -> goto queue0 :: else fi;
door2: r = choosing2; if :: r -> goto door2 :: else fi;
queue2: r = ticket2; if :: r != 0 && r < mine -> goto queue2 :: else fi;
  owner = 1; r = owner; assert(r == 1);
  ticket1 = 0; goto again
}

active proctype P2() {
  byte r, mine;
again: choosing2 = 1; mine = 0;
  r = ticket0; if :: r > mine -> mine = r :: else fi;
  r = ticket1; if :: r > mine -> mine = r :: else fi;
  if :: mine == 30 -> choosing2 = 0; goto again :: else fi;
  mine = mine + 1; ticket2 = mine; choosing2 = 0;
door0: r = choosing0; if :: r -> goto door0 :: else fi;
queue0: r = ticket0; if :: r != 0 && r <= mine -> goto queue0 :: else fi;
door1: r = choosing1; if :: r -> goto door1 :: else fi;
queue1: r = ticket1; if :: r != 0 && r <= mine -> goto queue1 :: else fi;
  owner = 2; r = owner; assert(r == 2);
  ticket2 = 0; goto again
}
