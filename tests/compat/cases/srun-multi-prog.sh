# --multi-prog gives each rank its own command.
cat >ranks <<'END'
# A comment
0    echo leader
1,3  echo worker %t offset %o
*    echo 'the rest' %t
END
show sorted srun -Q -l -n 5 --multi-prog ranks
echo '0 echo alone' >short
show quiet srun -Q -n 2 --multi-prog short
