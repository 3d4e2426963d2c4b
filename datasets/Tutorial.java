int height(Node node) {
    if (node == null) {
        return 0; // an empty tree
    }
    return 1 + Math.max(height(node.left), height(node.right));
}
