/* A lock-free counter, statement for statement as in counter.prog. */
byte count;

active [3] proctype P() {
  byte done, old, seen;
  do
  :: done < 5 ->
    old = count;
    d_step { seen = count; if :: seen == old -> count = old + 1 :: else fi };
    assert(seen >= old && old >= done);
    if :: seen == old -> done = done + 1 :: else fi
  :: else -> break
  od
}
