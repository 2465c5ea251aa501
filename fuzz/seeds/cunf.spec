# a comment
deadlock;
!(p && "t") || q;
