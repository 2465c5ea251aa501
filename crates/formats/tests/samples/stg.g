.model m
.inputs a
.outputs b # c
.dummy go
.graph
a+ b-/1 café(2)
b-/1 a+/0 a+/1
café go
c+ go
.marking { <b-/1, a+> café=2 }
.end
