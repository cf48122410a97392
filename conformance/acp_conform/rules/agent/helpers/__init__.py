"""What several families of agent rules share. No rule is declared here."""
