/* Chang-Roberts election on a ring of eight nodes whose links reorder messages: 863,848 states.
 * Each node claims at most once, so the links are the position of each claim. One process keeps the state small. */

#define ASLEEP 0
#define CANDIDATE 1
#define BEATEN 2
#define FINISHED 3

byte role[9], claim_at[9], elected_at, leader;

#define next(n) (((n) + 6) % 8 + 1)
#define wake(n) d_step { role[n] == ASLEEP; role[n] = CANDIDATE; claim_at[n] = next(n) }
#define here(c) role[claim_at[c]]
#define deliver(c) d_step { \
    claim_at[c] != 0 && (c > claim_at[c] || here(c) != ASLEEP); \
    if \
    :: here(c) != FINISHED && c > claim_at[c] -> here(c) = BEATEN; claim_at[c] = next(claim_at[c]) \
    :: here(c) == CANDIDATE && c == claim_at[c] -> leader = c; role[c] = BEATEN; elected_at = next(c); claim_at[c] = 0 \
    :: else -> claim_at[c] = 0 \
    fi }

active proctype ring() {
end:
    do
    :: wake(1) :: wake(2) :: wake(3) :: wake(4) :: wake(5) :: wake(6) :: wake(7) :: wake(8)
    :: deliver(1) :: deliver(2) :: deliver(3) :: deliver(4) :: deliver(5) :: deliver(6) :: deliver(7) :: deliver(8)
    :: d_step {
           elected_at != 0 && role[elected_at] == BEATEN;
           role[elected_at] = FINISHED;
           elected_at = (elected_at == leader -> 0 : next(elected_at))
       }
    od
}

ltl elects { <> [] (leader != 0) }
