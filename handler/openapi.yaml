openapi: 3.0.3
info:
  title: likelock
  version: "1"
  license: {name: MIT}
  description: >
    Counts likes, other reactions, views and popular searches. Where a route's security allows no credential, the
    server must also list it in --public; in a batch, that holds for each write. Every reply has an X-Request-ID header,
    which is the request's own if it sent one. The routes of kinds, targets, reactions, guests, bans, voids, merges, batches,
    changes and statistics refuse an unknown parameter or field with 400.
servers: [{url: /}]
security: [{apiKey: []}]

paths:
  /api/v1/boards:
    get:
      operationId: listBoards
      summary: List boards
      parameters:
        - {name: sort, in: query, description: "Counts go highest first.", schema: {type: string, enum: [id, likes, views], default: id}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursorQuery"}
        - {$ref: "#/components/parameters/memberHeader"}
        - {$ref: "#/components/parameters/memberQuery"}
      responses: {"200": {$ref: "#/components/responses/Boards"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/boards/{id}:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    put:
      operationId: putBoard
      summary: Create a board (201), or leave it as it is (200)
      responses:
        "200": {$ref: "#/components/responses/Board"}
        "201": {$ref: "#/components/responses/Board"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getBoard
      summary: Read a board's counts
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"200": {$ref: "#/components/responses/Board"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: deleteBoard
      summary: Delete a board with its comments and all their likes
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/boards/{id}/like:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    put:
      operationId: likeBoard
      summary: Like a board
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeChange"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: unlikeBoard
      summary: Take back a like of a board
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeChange"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: getBoardLike
      summary: Ask whether the member likes a board
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeState"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/boards/{id}/like/toggle:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    post:
      operationId: toggleBoardLike
      summary: Flip a like of a board; not safe to repeat
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeChange"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/boards/{id}/likes:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listBoardLikes
      summary: List who likes a board, newest first
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/Likes"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/boards/{id}/views:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    post:
      operationId: viewBoard
      summary: Count a view and read the board; not safe to repeat
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"200": {$ref: "#/components/responses/Board"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/boards/{id}/comments:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    get:
      operationId: listComments
      summary: List a board's comments
      parameters:
        - {name: sort, in: query, description: "Counts go highest first.", schema: {type: string, enum: [id, likes], default: id}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursorQuery"}
      responses: {"200": {$ref: "#/components/responses/Comments"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/comments/{id}:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    put:
      operationId: putComment
      summary: Create a comment (201), or keep or move it (200)
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Placement"}}}}
      responses:
        "200": {$ref: "#/components/responses/Comment"}
        "201": {$ref: "#/components/responses/Comment"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getComment
      summary: Read a comment's counts
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"200": {$ref: "#/components/responses/Comment"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: deleteComment
      summary: Delete a comment with its likes
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/comments/{id}/like:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    put:
      operationId: likeComment
      summary: Like a comment
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeChange"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: unlikeComment
      summary: Take back a like of a comment
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeChange"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: getCommentLike
      summary: Ask whether the member likes a comment
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeState"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/comments/{id}/like/toggle:
    parameters: [{$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    post:
      operationId: toggleCommentLike
      summary: Flip a like of a comment; not safe to repeat
      security: [{apiKey: []}, {token: []}]
      responses: {"200": {$ref: "#/components/responses/LikeChange"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/comments/{id}/likes:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listCommentLikes
      summary: List who likes a comment, newest first
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/Likes"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/kinds:
    get:
      operationId: listKinds
      summary: List the kinds and their reactions
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"200": {$ref: "#/components/responses/KindSpecs"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/kinds/{kind}:
    parameters: [{$ref: "#/components/parameters/kindPath"}]
    put:
      operationId: putKind
      summary: Create a kind (201), or add reactions to it (200)
      description: A reaction's group and private cannot change, which is 409 kind_conflict. There may be 100 kinds.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/KindChange"}}}}
      responses:
        "200": {$ref: "#/components/responses/KindSpec"}
        "201": {$ref: "#/components/responses/KindSpec"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteKind
      summary: Delete a kind; 409 kind_conflict if it is built in or has targets
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/kinds/{kind}/reactions/{name}:
    parameters: [{$ref: "#/components/parameters/kindPath"}, {$ref: "#/components/parameters/reactionPath"}]
    delete:
      operationId: deleteKindReaction
      summary: Delete a kind's reaction; 409 kind_conflict if it is built in or a member has it
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}:
    parameters: [{$ref: "#/components/parameters/kindPath"}, {$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
    get:
      operationId: listTargets
      summary: List the targets of a kind
      parameters:
        - {name: sort, in: query, description: "id, score, hot, best, new, views or a reaction. All but id go highest first.", schema: {type: string, default: id}}
        - {name: parent, in: query, schema: {$ref: "#/components/schemas/TargetName"}}
        - {name: tag, in: query, description: A target must have one of them., schema: {type: array, maxItems: 5, items: {$ref: "#/components/schemas/ID"}}}
        - {name: state, in: query, description: "States, with commas between them.", schema: {type: string, example: "open,locked"}}
        - {$ref: "#/components/parameters/sinceQuery"}
        - {name: owner, in: query, schema: {$ref: "#/components/schemas/ID"}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursorQuery"}
      responses: {"200": {$ref: "#/components/responses/Targets"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}/{id}:
    parameters:
      - {$ref: "#/components/parameters/kindPath"}
      - {$ref: "#/components/parameters/idPath"}
      - {$ref: "#/components/parameters/memberHeader"}
      - {$ref: "#/components/parameters/memberQuery"}
    put:
      operationId: putTarget
      summary: Create a target (201), or set its owner, tags, state, time or parent (200)
      description: A parent must exist. One that would make a circle, or a chain of more than four targets, is 409 parent_conflict.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/TargetChange"}}}}
      responses:
        "200": {$ref: "#/components/responses/Target"}
        "201": {$ref: "#/components/responses/Target"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getTarget
      summary: Read a target's counts
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"200": {$ref: "#/components/responses/Target"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: deleteTarget
      summary: Delete a target, all below it, and their reactions
      description: For 30 days afterwards, --auto-create does not create them again.
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}/{id}/merge:
    parameters: [{$ref: "#/components/parameters/kindPath"}, {$ref: "#/components/parameters/idPath"}]
    post:
      operationId: mergeTarget
      summary: Move a target's reactions, views, days and children to another of its kind, and delete it; repeat it after a 504
      description: If the other does not exist, this is a rename. A circle, or too long a chain, is 409 parent_conflict.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Merge"}}}}
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}/{id}/reactions:
    parameters: [{$ref: "#/components/parameters/kindPath"}, {$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listTargetReactions
      summary: List who gave a target any reaction that is not private, newest first
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/TargetReactions"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}/{id}/reactions/{name}:
    parameters: [{$ref: "#/components/parameters/kindPath"}, {$ref: "#/components/parameters/idPath"}, {$ref: "#/components/parameters/reactionPath"}]
    put:
      operationId: react
      summary: Give a reaction, in place of any other of its group
      description: The refusals are 403 member_banned, sign_in_required and own_target, and 409 target_locked, reaction_retired and too_many_emoji.
      security: [{apiKey: []}, {token: []}]
      parameters: [{$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
      responses: {"200": {$ref: "#/components/responses/ReactionChange"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: unreact
      summary: Take back a reaction
      security: [{apiKey: []}, {token: []}]
      parameters: [{$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
      responses: {"200": {$ref: "#/components/responses/ReactionChange"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: listReactions
      summary: List who gave a target this reaction, newest first
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/Reactions"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}/{id}/views:
    parameters:
      - {$ref: "#/components/parameters/kindPath"}
      - {$ref: "#/components/parameters/idPath"}
      - {$ref: "#/components/parameters/memberHeader"}
      - {$ref: "#/components/parameters/memberQuery"}
    post:
      operationId: viewTarget
      summary: Count a view and read the target; not safe to repeat
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"200": {$ref: "#/components/responses/Target"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/batch:
    post:
      operationId: applyBatch
      summary: Apply many writes, each with the rights and the outcome that it would have alone
      description: >
        The batch is not atomic, but a malformed write refuses all of it with 400. Writes to one target apply in the
        order given, and after a 503 or a 504 its later ones get 503. Each write counts against the rate limits.
      security: [{apiKey: []}, {token: []}, {}]
      parameters: [{$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Batch"}}}}
      responses: {"200": {$ref: "#/components/responses/BatchResults"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/counts:
    get:
      operationId: getCounts
      summary: Read up to 200 targets, in the order asked, without the unknown ones
      security: [{apiKey: []}, {token: []}, {}]
      parameters:
        - {$ref: "#/components/parameters/boardsQuery"}
        - {$ref: "#/components/parameters/commentsQuery"}
        - {$ref: "#/components/parameters/targetsQuery"}
        - name: recent
          in: query
          description: Adds this many of each target's newest reactions that are not private. It needs the API key.
          schema: {type: integer, minimum: 0, maximum: 10}
        - {$ref: "#/components/parameters/memberHeader"}
        - {$ref: "#/components/parameters/memberQuery"}
      responses: {"200": {$ref: "#/components/responses/Counts"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/events:
    get:
      operationId: streamCounts
      summary: Follow the counts of up to 200 targets
      security: [{apiKey: []}, {token: []}, {}]
      parameters: [{$ref: "#/components/parameters/boardsQuery"}, {$ref: "#/components/parameters/commentsQuery"}, {$ref: "#/components/parameters/targetsQuery"}]
      responses: {"200": {$ref: "#/components/responses/Events"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: getMember
      summary: Read how much is stored about a member
      responses: {"200": {$ref: "#/components/responses/Member"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: eraseMember
      summary: Erase a member and lower the counts they raised; repeat it after a 504
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/merge:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    post:
      operationId: mergeMember
      summary: Give a member's reactions, voids and targets to another; repeat it after a 504
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Merge"}}}}
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/guests:
    post:
      operationId: addGuest
      summary: Become a guest; 403 without --guests, and 429 past its limit
      security: [{apiKey: []}, {token: []}, {}]
      responses: {"201": {$ref: "#/components/responses/Guest"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/voids:
    get:
      operationId: listVoids
      summary: List the voids, newest first
      parameters:
        - {name: member_id, in: query, description: Lists only this member's., schema: {$ref: "#/components/schemas/ID"}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursorQuery"}
      responses: {"200": {$ref: "#/components/responses/Voids"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/voids/{id}:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    put:
      operationId: putVoid
      summary: Set a member's public reactions aside (201), or repeat that (200); repeat it after a 504
      description: Another body for the same id is 409 void_conflict.
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/VoidRequest"}}}}
      responses:
        "200": {$ref: "#/components/responses/Void"}
        "201": {$ref: "#/components/responses/Void"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getVoid
      summary: Read a void
      responses: {"200": {$ref: "#/components/responses/Void"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: deleteVoid
      summary: Give a void's reactions back, with their first times; repeat it after a 504
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/likes:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listMemberLikes
      summary: List what a member likes, newest first
      security: [{apiKey: []}, {token: []}]
      parameters:
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursorQuery"}
      responses: {"200": {$ref: "#/components/responses/MemberLikes"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/reactions:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listMemberReactions
      summary: List a member's reactions, private ones too, newest first
      security: [{apiKey: []}, {token: []}]
      parameters:
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/KindName"}}
        - {name: reaction, in: query, schema: {$ref: "#/components/schemas/ReactionName"}}
        - {$ref: "#/components/parameters/limit"}
        - {$ref: "#/components/parameters/cursorQuery"}
      responses: {"200": {$ref: "#/components/responses/MemberReactions"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/ban:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    put:
      operationId: banMember
      summary: Refuse a member's new reactions, views and searches, on every server within 2 s
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: unbanMember
      summary: Lift a ban
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/bans:
    get:
      operationId: listBans
      summary: List the banned members
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/Bans"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/changes:
    put:
      operationId: enableChanges
      summary: Turn the change feed on, or change its retention
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/FeedSettings"}}}}
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: listChanges
      summary: Read the changes after a cursor, oldest first
      description: A feed that is off is 409 changes_off. A cursor whose place is gone is 410 cursor_expired.
      parameters:
        - {name: after, in: query, description: "A next_cursor, a change's id, or now. Without it, the oldest change kept.", schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: wait, in: query, description: "How long to hold an empty reply, 30s at most.", schema: {type: string, example: 20s}}
      responses: {"200": {$ref: "#/components/responses/Changes"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: disableChanges
      summary: Turn the change feed off and drop what it kept; 409 changes_in_use while a webhook is set
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/rankings/targets:
    get:
      operationId: rankTargets
      summary: Rank targets by a reaction, by score or by views in a rolling window
      description: It needs the API key, unless --target-rankings is members or public.
      security: [{apiKey: []}, {token: []}, {}]
      parameters:
        - {name: kind, in: query, schema: {type: string, default: board}}
        - {name: by, in: query, description: "A reaction, score or views.", schema: {type: string, default: like}}
        - {name: window, in: query, schema: {$ref: "#/components/schemas/TargetWindow"}}
        - {name: tag, in: query, schema: {$ref: "#/components/schemas/ID"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 10}}
      responses: {"200": {$ref: "#/components/responses/TargetRanking"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/rankings/members:
    get:
      operationId: rankMembers
      summary: Rank the owners of targets by what those got in a rolling window; it may be 30 s old
      parameters:
        - {name: kind, in: query, description: "Without it, all kinds.", schema: {$ref: "#/components/schemas/KindName"}}
        - {name: by, in: query, description: "A reaction, score or views.", schema: {type: string, default: score}}
        - {name: window, in: query, schema: {$ref: "#/components/schemas/TargetWindow"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 10}}
      responses: {"200": {$ref: "#/components/responses/MemberRanking"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/targets/{kind}/{id}/stats:
    parameters: [{$ref: "#/components/parameters/kindPath"}, {$ref: "#/components/parameters/idPath"}]
    get:
      operationId: getTargetStats
      summary: Read a target's views and reactions for each UTC day up to today
      parameters: [{name: days, in: query, schema: {type: integer, minimum: 1, maximum: 400, default: 30}}]
      responses: {"200": {$ref: "#/components/responses/Days"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/received:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: getReceived
      summary: Sum the counts of the targets that a member owns
      security: [{apiKey: []}, {token: []}]
      parameters: [{name: kind, in: query, schema: {$ref: "#/components/schemas/KindName"}}]
      responses: {"200": {$ref: "#/components/responses/Received"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/received/from:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listReceivedFrom
      summary: List who reacts to a member's targets, the most first
      parameters: [{name: kind, in: query, schema: {$ref: "#/components/schemas/KindName"}}, {$ref: "#/components/parameters/sinceQuery"}, {$ref: "#/components/parameters/limit"}]
      responses: {"200": {$ref: "#/components/responses/Exchanges"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/members/{id}/given/to:
    parameters: [{$ref: "#/components/parameters/idPath"}]
    get:
      operationId: listGivenTo
      summary: List whose targets a member reacts to, the most first
      parameters: [{name: kind, in: query, schema: {$ref: "#/components/schemas/KindName"}}, {$ref: "#/components/parameters/sinceQuery"}, {$ref: "#/components/parameters/limit"}]
      responses: {"200": {$ref: "#/components/responses/Exchanges"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/searches:
    post:
      operationId: countSearch
      summary: Count a search; not safe to repeat
      description: Without the API key, at most 200 different keywords an hour are counted for a member or an address. The rest have counted false.
      security: [{apiKey: []}, {token: []}, {}]
      parameters: [{$ref: "#/components/parameters/memberHeader"}, {$ref: "#/components/parameters/memberQuery"}]
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [keyword], properties: {keyword: {type: string}}}}}
      responses: {"200": {$ref: "#/components/responses/Search"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: getKeyword
      summary: Read a keyword's count of all time
      parameters: [{$ref: "#/components/parameters/keywordQuery"}]
      responses: {"200": {$ref: "#/components/responses/Keyword"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: forgetKeyword
      summary: Forget a keyword
      parameters: [{$ref: "#/components/parameters/keywordQuery"}]
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/searches/blocklist:
    put:
      operationId: blockKeyword
      summary: Keep a keyword out of every ranking
      parameters: [{$ref: "#/components/parameters/keywordQuery"}]
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: unblockKeyword
      summary: Let a keyword be ranked again
      parameters: [{$ref: "#/components/parameters/keywordQuery"}]
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: listBlockedKeywords
      summary: List the blocked keywords
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/Blocklist"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/searches/blocked-words:
    put:
      operationId: blockWord
      summary: Keep every keyword that has a word out of the rankings
      parameters: [{$ref: "#/components/parameters/wordQuery"}]
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
    delete:
      operationId: unblockWord
      summary: Let the keywords that have a word be ranked again
      parameters: [{$ref: "#/components/parameters/wordQuery"}]
      responses: {"204": {$ref: "#/components/responses/Done"}, default: {$ref: "#/components/responses/Problem"}}
    get:
      operationId: listBlockedWords
      summary: List the blocked words
      parameters: [{$ref: "#/components/parameters/limit"}, {$ref: "#/components/parameters/cursorQuery"}]
      responses: {"200": {$ref: "#/components/responses/BlockedWords"}, default: {$ref: "#/components/responses/Problem"}}
  /api/v1/rankings/searches:
    get:
      operationId: rankSearches
      summary: Rank keywords by their searches in a rolling window
      security: [{apiKey: []}, {token: []}, {}]
      parameters:
        - {name: window, in: query, schema: {$ref: "#/components/schemas/Window"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 10}}
        - {name: prefix, in: query, description: "Ranks only the keywords that start so, where a last Korean syllable may be unfinished. Without the API key it needs --search-min-members above 1.", schema: {type: string}}
      responses: {"200": {$ref: "#/components/responses/Ranking"}, default: {$ref: "#/components/responses/Problem"}}
  /healthz:
    get:
      operationId: getHealth
      summary: Ask whether the process lives
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, default: {$ref: "#/components/responses/Problem"}}
    head:
      operationId: headHealth
      summary: Ask the same, for the status alone
      security: []
      responses: {"200": {description: The process lives.}, default: {description: An error.}}
  /readyz:
    get:
      operationId: getReadiness
      summary: Ask whether the server can take likes
      security: []
      responses: {"200": {$ref: "#/components/responses/Health"}, default: {$ref: "#/components/responses/Problem"}}
    head:
      operationId: headReadiness
      summary: Ask the same, for the status alone
      security: []
      responses: {"200": {description: The server can take likes.}, default: {description: It cannot.}}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: Fetch this description
      security: []
      responses:
        "200": {description: An OpenAPI document., content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /like-button.js:
    get:
      operationId: getLikeButton
      summary: Fetch the like-button web component
      security: []
      responses:
        "200": {description: A script., content: {text/javascript: {}}}
        "304": {description: The cached copy is current.}
        default: {$ref: "#/components/responses/Problem"}
  /admin:
    get:
      operationId: findConsole
      summary: Go to the moderators' console
      security: []
      responses:
        "308": {description: It is at /admin/.}
        "200": {description: "The console, for a client that follows the redirect.", content: {text/html: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /admin/:
    get:
      operationId: getConsole
      summary: Fetch the moderators' console, which asks for the API key and holds no data
      security: []
      responses:
        "200": {description: A page., content: {text/html: {}}}
        "304": {description: The cached copy is current.}
        default: {$ref: "#/components/responses/Problem"}
  /admin/{file}:
    get:
      operationId: getConsoleFile
      summary: Fetch one of the console's files
      security: []
      parameters: [{name: file, in: path, required: true, schema: {type: string, example: main.js}}]
      responses:
        "200": {description: "A script, a style sheet or an icon.", content: {text/javascript: {}, text/css: {}, image/svg+xml: {}}}
        "304": {description: The cached copy is current.}
        "404": {description: The console has no such file., content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    apiKey: {type: http, scheme: bearer, description: "The backend's key. It may do everything, for any member."}
    token: {type: http, scheme: bearer, bearerFormat: JWT, description: "A member's or a guest's token, with exp. It acts only for its sub."}

  # Generators make a type of each name here, so none may also be a schema's name.
  parameters:
    idPath: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
    kindPath: {name: kind, in: path, required: true, schema: {$ref: "#/components/schemas/KindName"}}
    reactionPath: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/ReactionName"}}
    memberHeader: {name: X-Member-ID, in: header, description: The member that the backend acts for., schema: {$ref: "#/components/schemas/ID"}}
    memberQuery: {name: member_id, in: query, description: "The same, for an id that cannot go in a header.", schema: {$ref: "#/components/schemas/ID"}}
    boardsQuery: {name: board, in: query, schema: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/ID"}}}
    commentsQuery: {name: comment, in: query, schema: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/ID"}}}
    targetsQuery: {name: target, in: query, schema: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/TargetName"}}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
    cursorQuery: {name: cursor, in: query, description: The next_cursor of the page before., schema: {type: string}}
    sinceQuery: {name: since, in: query, description: The earliest time., schema: {type: string, format: date-time}}
    wordQuery: {name: word, in: query, required: true, description: Normalized as a keyword is., schema: {type: string}}
    keywordQuery: {name: keyword, in: query, required: true, description: At most 100 characters once normalized., schema: {type: string}}

  responses:
    Board: {description: "The board.", content: {application/json: {schema: {$ref: "#/components/schemas/Board"}}}}
    Comment: {description: "The comment.", content: {application/json: {schema: {$ref: "#/components/schemas/Comment"}}}}
    LikeChange: {description: "The like, and the count right after this write.", content: {application/json: {schema: {$ref: "#/components/schemas/LikeChange"}}}}
    LikeState: {description: "The like, and the count.", content: {application/json: {schema: {$ref: "#/components/schemas/LikeState"}}}}
    Counts: {description: "The targets that exist.", content: {application/json: {schema: {$ref: "#/components/schemas/Counts"}}}}
    Boards: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Boards"}}}}
    Comments: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Comments"}}}}
    Likes: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Likes"}}}}
    MemberLikes: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/MemberLikes"}}}}
    BlockedWords: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/BlockedWords"}}}}
    Blocklist: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Blocklist"}}}}
    KindSpec: {description: "The kind.", content: {application/json: {schema: {$ref: "#/components/schemas/KindSpec"}}}}
    KindSpecs: {description: "Every kind, by name.", content: {application/json: {schema: {$ref: "#/components/schemas/KindSpecs"}}}}
    Target: {description: "The target.", content: {application/json: {schema: {$ref: "#/components/schemas/Target"}}}}
    ReactionChange: {description: "The reactions right after this write.", content: {application/json: {schema: {$ref: "#/components/schemas/ReactionChange"}}}}
    BatchResults: {description: "A result for each write, in order.", content: {application/json: {schema: {$ref: "#/components/schemas/BatchResults"}}}}
    Targets: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Targets"}}}}
    Reactions: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Reactions"}}}}
    MemberReactions: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/MemberReactions"}}}}
    TargetReactions: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/TargetReactions"}}}}
    Member: {description: "The numbers.", content: {application/json: {schema: {$ref: "#/components/schemas/Member"}}}}
    Guest: {description: "The new guest.", content: {application/json: {schema: {$ref: "#/components/schemas/Guest"}}}}
    Void: {description: "The void.", content: {application/json: {schema: {$ref: "#/components/schemas/Void"}}}}
    Voids: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Voids"}}}}
    Exchanges: {description: "Highest count first; ties go by member.", content: {application/json: {schema: {$ref: "#/components/schemas/Exchanges"}}}}
    MemberRanking: {description: "Highest first; ties go by member.", content: {application/json: {schema: {$ref: "#/components/schemas/MemberRanking"}}}}
    Bans: {description: "A page.", content: {application/json: {schema: {$ref: "#/components/schemas/Bans"}}}}
    Changes: {description: "Oldest first.", content: {application/json: {schema: {$ref: "#/components/schemas/Changes"}}}}
    TargetRanking: {description: "Highest first; ties go by id.", content: {application/json: {schema: {$ref: "#/components/schemas/TargetRanking"}}}}
    Days: {description: "Oldest first, zeros too.", content: {application/json: {schema: {$ref: "#/components/schemas/Days"}}}}
    Received: {description: "The sums.", content: {application/json: {schema: {$ref: "#/components/schemas/Received"}}}}
    Search: {description: "The keyword as normalized.", content: {application/json: {schema: {$ref: "#/components/schemas/Search"}}}}
    Keyword: {description: "The keyword as normalized.", content: {application/json: {schema: {$ref: "#/components/schemas/Keyword"}}}}
    Ranking: {description: "Highest first; ties go by keyword.", content: {application/json: {schema: {$ref: "#/components/schemas/Ranking"}}}}
    Health: {description: "Yes.", content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
    Done: {description: "Done, or there was nothing to do."}
    Events:
      description: >
        Server-sent events: the present counts, then each change. An event named board or comment holds a Board
        or a Comment, and one named target a Target without mine. One named deleted holds the kind and id of a target
        that was deleted or, without the API key, hidden.
      content: {text/event-stream: {}}
    Problem:
      description: After a 4xx or a 503 nothing was applied. After a 500 or a 504 it may have been.
      headers: {Retry-After: {description: Seconds to wait after a 429 or a 503., schema: {type: integer}}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    ID: {type: string, minLength: 1, maxLength: 255, description: "At most 255 bytes of UTF-8. No control character or outer space, and not . or .."}
    Count: {type: integer, format: int64, minimum: 0}
    Score: {type: integer, format: int64, description: The sum of each reaction's weight times its count.}
    Cursor: {type: string, nullable: true, description: Null on the last page.}
    Kind: {type: string, enum: [board, comment]}
    Window: {type: string, enum: [1h, 24h, 7d, all], default: 24h}
    Board:
      type: object
      required: [id, like_count, view_count]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        like_count: {$ref: "#/components/schemas/Count"}
        view_count: {$ref: "#/components/schemas/Count"}
        liked: {type: boolean, description: Present when the request has a member.}
        counted: {type: boolean, description: Present after a view. False for a repeat within the view window.}
    Comment:
      type: object
      required: [id, board_id, like_count]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        board_id: {type: string, nullable: true}
        like_count: {$ref: "#/components/schemas/Count"}
        liked: {type: boolean, description: Present when the request has a member.}
    Placement:
      type: object
      properties: {board_id: {type: string, nullable: true, description: "The id of a board that exists; the server also takes it as an integer. Null takes the comment off its board."}}
    LikeChange:
      type: object
      required: [liked, changed, like_count]
      properties: {liked: {type: boolean}, changed: {type: boolean}, like_count: {$ref: "#/components/schemas/Count"}}
    LikeState:
      type: object
      required: [liked, like_count]
      properties: {liked: {type: boolean}, like_count: {$ref: "#/components/schemas/Count"}}
    Like:
      type: object
      required: [member_id, liked_at]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, liked_at: {type: string, format: date-time}}
    MemberLike:
      type: object
      required: [kind, id, liked_at]
      properties: {kind: {$ref: "#/components/schemas/Kind"}, id: {$ref: "#/components/schemas/ID"}, liked_at: {type: string, format: date-time}}
    Counts:
      type: object
      required: [boards, comments]
      properties:
        boards: {type: array, items: {$ref: "#/components/schemas/Board"}}
        comments: {type: array, items: {$ref: "#/components/schemas/Comment"}}
        targets: {type: array, items: {$ref: "#/components/schemas/Target"}, description: Present when the request names a target.}
    Boards:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Board"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Comments:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Comment"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Likes:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Like"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    MemberLikes:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/MemberLike"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    KindName: {type: string, pattern: "^[a-z][a-z0-9_]{0,31}$"}
    ReactionName:
      type: string
      description: "1 to 32 of a-z, 0-9, _, + and -, but not views. On a kind with emoji, also one emoji, or a site's own such as :party_parrot:."
    TargetName: {type: string, pattern: "^[a-z][a-z0-9_]{0,31}:.", description: "A kind, a colon and an id.", example: "photo:5"}
    TargetState:
      type: string
      enum: [open, locked, hidden]
      description: A locked target refuses new reactions. A hidden one exists only for the API key.
    ReactionSpecs: {type: object, maxProperties: 256, description: Reactions by name. At most 32 may be not retired., additionalProperties: {$ref: "#/components/schemas/ReactionSpec"}}
    ReactionCounts:
      type: object
      description: Counts by reaction, zeros too, except those of emoji. Only the API key gets those of private reactions.
      additionalProperties: {$ref: "#/components/schemas/Count"}
    ReactionSpec:
      type: object
      properties:
        group: {type: string, description: "Spelled as a reaction is. A member has at most one reaction of a group on a target."}
        private: {type: boolean, description: Only its own member and the API key can learn of it. It is false if omitted.}
        weight: {type: integer, minimum: -100, maximum: 100, description: "Its part in the score. At first 1 for like and up, -1 for dislike and down, and else 0."}
        self: {type: boolean, description: Whether a target's owner may make it. At first true.}
        guests: {type: boolean, description: Whether a guest may make it. At first false.}
        retired: {type: boolean, description: Whether new ones are refused. At first false.}
    KindChange:
      type: object
      description: A new kind that is given no reaction gets like. No reaction is removed, and a setting that is omitted stays as it is.
      properties:
        reactions: {$ref: "#/components/schemas/ReactionSpecs"}
        emoji: {type: boolean, description: Whether members may react with any emoji. At first false.}
        hot_hours: {type: number, minimum: 1, maximum: 8760, description: A target this much older needs ten times the score to be as hot. At first 12.5.}
    KindSpec:
      type: object
      required: [kind, reactions, emoji, hot_hours]
      properties:
        kind: {$ref: "#/components/schemas/KindName"}
        reactions: {$ref: "#/components/schemas/ReactionSpecs"}
        emoji: {type: boolean}
        hot_hours: {type: number}
    KindSpecs:
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/KindSpec"}}}
    TargetChange:
      type: object
      description: What is omitted stays as it is.
      properties:
        owner: {type: string, nullable: true, description: "A member; null clears it."}
        tags: {type: array, maxItems: 16, items: {$ref: "#/components/schemas/ID"}}
        state: {$ref: "#/components/schemas/TargetState"}
        parent: {type: string, nullable: true, description: "Another target, as question:1; null clears it."}
        created_at: {type: string, format: date-time, nullable: true, description: "Not in the future. A new target without it gets the present."}
    Target:
      type: object
      description: Its state is the strictest on the target or above it. own_state is the one that was set on it, and is present for the API key.
      required: [kind, id, state, parent, created_at, score, view_count, reactions]
      properties:
        kind: {$ref: "#/components/schemas/KindName"}
        id: {$ref: "#/components/schemas/ID"}
        state: {$ref: "#/components/schemas/TargetState"}
        own_state: {$ref: "#/components/schemas/TargetState"}
        parent: {type: string, nullable: true, description: "The target above this one, as question:1."}
        created_at: {type: string, format: date-time, nullable: true}
        score: {$ref: "#/components/schemas/Score"}
        view_count: {$ref: "#/components/schemas/Count"}
        reactions: {$ref: "#/components/schemas/ReactionCounts"}
        mine: {type: array, items: {$ref: "#/components/schemas/ReactionName"}, description: Sorted. Present when the request has a member.}
        owner: {type: string, nullable: true, description: Present for the API key.}
        tags: {type: array, items: {$ref: "#/components/schemas/ID"}, description: Present for the API key.}
        recent: {type: array, items: {$ref: "#/components/schemas/RecentReaction"}, description: Present when a lookup asks for it.}
        counted: {type: boolean, description: Present after a view. False for a repeat within the view window.}
    RecentReaction:
      type: object
      required: [member_id, reaction]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, reaction: {$ref: "#/components/schemas/ReactionName"}}
    ReactionChange:
      type: object
      required: [changed, score, reactions, mine]
      properties:
        changed: {type: boolean}
        score: {$ref: "#/components/schemas/Score"}
        reactions: {$ref: "#/components/schemas/ReactionCounts"}
        mine: {type: array, items: {$ref: "#/components/schemas/ReactionName"}}
    Reaction:
      type: object
      required: [member_id, reacted_at]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, reacted_at: {type: string, format: date-time}}
    MemberReaction:
      type: object
      required: [kind, id, reaction, reacted_at]
      properties:
        kind: {$ref: "#/components/schemas/KindName"}
        id: {$ref: "#/components/schemas/ID"}
        reaction: {$ref: "#/components/schemas/ReactionName"}
        reacted_at: {type: string, format: date-time}
    TargetReaction:
      type: object
      required: [member_id, reaction, reacted_at]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, reaction: {$ref: "#/components/schemas/ReactionName"}, reacted_at: {type: string, format: date-time}}
    TargetReactions:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/TargetReaction"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Member:
      type: object
      description: It counts the reactions that the member has made, the targets that they own, and the voids of their reactions.
      required: [member_id, banned, reactions, targets, voids]
      properties:
        member_id: {$ref: "#/components/schemas/ID"}
        banned: {type: boolean}
        reactions: {$ref: "#/components/schemas/Count"}
        targets: {$ref: "#/components/schemas/Count"}
        voids: {$ref: "#/components/schemas/Count"}
    Merge:
      type: object
      required: [into]
      properties: {into: {$ref: "#/components/schemas/ID"}}
    Guest:
      type: object
      required: [member_id, token]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, token: {type: string, description: It is good for a year.}}
    VoidRequest:
      type: object
      required: [member_id]
      properties:
        member_id: {$ref: "#/components/schemas/ID"}
        owner: {type: string, nullable: true, description: Takes only the reactions on this member's targets.}
        since: {type: string, format: date-time, nullable: true, description: Takes only those that were made then or later.}
        reason: {type: string, maxLength: 1000, nullable: true}
    Void:
      type: object
      required: [id, member_id, owner, since, reason, state, created_at, reactions]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        member_id: {$ref: "#/components/schemas/ID"}
        owner: {type: string, nullable: true}
        since: {type: string, format: date-time, nullable: true}
        reason: {type: string, nullable: true}
        state: {type: string, enum: [taking, held, restoring], description: "It is held unless its PUT or its DELETE is under way, or was cut short."}
        created_at: {type: string, format: date-time}
        reactions: {$ref: "#/components/schemas/Count"}
    Voids:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Void"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Exchange:
      type: object
      required: [member_id, count, score]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, count: {$ref: "#/components/schemas/Count"}, score: {$ref: "#/components/schemas/Score"}}
    Exchanges:
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Exchange"}}}
    RankedMember:
      type: object
      required: [rank, member_id, count]
      properties: {rank: {type: integer, minimum: 1}, member_id: {$ref: "#/components/schemas/ID"}, count: {$ref: "#/components/schemas/Count"}}
    MemberRanking:
      type: object
      required: [window, items]
      properties: {window: {$ref: "#/components/schemas/TargetWindow"}, items: {type: array, items: {$ref: "#/components/schemas/RankedMember"}}}
    Ban:
      type: object
      required: [member_id, banned_at]
      properties: {member_id: {$ref: "#/components/schemas/ID"}, banned_at: {type: string, format: date-time}}
    Targets:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Target"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Reactions:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Reaction"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    MemberReactions:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/MemberReaction"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Bans:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Ban"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    Batch:
      type: object
      description: With the API key, 1,000 writes in 1 MiB. Without it, 100 in 64 KiB.
      required: [writes]
      properties: {writes: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/BatchWrite"}}}
    BatchWrite:
      type: object
      required: [action, target]
      properties:
        action: {type: string, enum: [react, unreact, view]}
        target: {$ref: "#/components/schemas/TargetName"}
        reaction: {type: string, description: "The default is like. A view takes none."}
        member_id: {type: string, description: "The request's member, unless given. Only the API key may name another."}
        at: {type: string, format: date-time, description: "A time in the past for a react. It needs the API key."}
    BatchResult:
      type: object
      required: [status]
      properties:
        status: {type: integer, description: The status that the write would have had alone.}
        changed: {type: boolean, description: Present after a react or an unreact.}
        counted: {type: boolean, description: Present after a view.}
        count: {type: integer, format: int64, minimum: 0, description: "The reaction's count, or the views. Only the API key gets a private one."}
        code: {$ref: "#/components/schemas/ProblemCode"}
        detail: {type: string, description: "The cause of a failure, for people."}
    BatchResults:
      type: object
      required: [results]
      properties: {results: {type: array, items: {$ref: "#/components/schemas/BatchResult"}}}
    FeedSettings:
      type: object
      required: [retention]
      properties: {retention: {type: string, description: "How long changes are kept, from 1h to 90d.", example: 7d}}
    Change:
      type: object
      description: A target_deleted stands for all of that target's reactions, and has no field after owner.
      required: [id, type, cause, at, kind, target_id, owner]
      properties:
        id: {type: string, description: "It is also the cursor that goes on after this change."}
        type: {type: string, enum: [reaction_added, reaction_removed, target_deleted]}
        cause: {type: string, enum: [member, import, erasure, delete, void, restore, merge]}
        at: {type: string, format: date-time, description: When the change was applied.}
        kind: {$ref: "#/components/schemas/KindName"}
        target_id: {$ref: "#/components/schemas/ID"}
        owner: {type: string, nullable: true}
        reaction: {$ref: "#/components/schemas/ReactionName"}
        private: {type: boolean}
        member_id: {$ref: "#/components/schemas/ID"}
        reacted_at: {type: string, format: date-time, description: The reaction's own time.}
        count: {$ref: "#/components/schemas/Count"}
        notify: {type: boolean, description: Whether the owner should hear of it. Only a reaction_added has it.}
    Changes:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Change"}}, next_cursor: {type: string, description: It is never null.}}
    TargetWindow: {type: string, enum: [1h, 24h, 7d, 30d, all], default: 24h, x-enum-varnames: [LastHour, LastDay, LastWeek, LastMonth, AllTime]}
    RankedTarget:
      type: object
      required: [rank, kind, id, count]
      properties:
        rank: {type: integer, minimum: 1}
        kind: {$ref: "#/components/schemas/KindName"}
        id: {$ref: "#/components/schemas/ID"}
        count: {$ref: "#/components/schemas/Count"}
    TargetRanking:
      type: object
      required: [window, items]
      properties: {window: {$ref: "#/components/schemas/TargetWindow"}, items: {type: array, items: {$ref: "#/components/schemas/RankedTarget"}}}
    Day:
      type: object
      required: [day, views, reactions]
      properties: {day: {type: string, format: date}, views: {$ref: "#/components/schemas/Count"}, reactions: {$ref: "#/components/schemas/ReactionCounts"}}
    Days:
      type: object
      required: [items]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/Day"}}}
    Received:
      type: object
      required: [targets, score, views, reactions]
      properties:
        targets: {$ref: "#/components/schemas/Count"}
        score: {$ref: "#/components/schemas/Score"}
        views: {$ref: "#/components/schemas/Count"}
        reactions: {$ref: "#/components/schemas/ReactionCounts"}
    Blocklist:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/BlockedKeyword"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    BlockedWords:
      type: object
      required: [items, next_cursor]
      properties: {items: {type: array, items: {$ref: "#/components/schemas/BlockedWord"}}, next_cursor: {$ref: "#/components/schemas/Cursor"}}
    BlockedWord:
      type: object
      required: [word]
      properties: {word: {type: string}}
    BlockedKeyword:
      type: object
      required: [keyword]
      properties: {keyword: {type: string}}
    Search:
      type: object
      required: [keyword, counted]
      properties: {keyword: {type: string}, counted: {type: boolean}}
    Keyword:
      type: object
      required: [keyword, count]
      properties: {keyword: {type: string}, count: {$ref: "#/components/schemas/Count"}}
    RankedKeyword:
      type: object
      required: [rank, keyword, count]
      properties: {rank: {type: integer, minimum: 1}, keyword: {type: string}, count: {$ref: "#/components/schemas/Count"}}
    Ranking:
      type: object
      required: [window, items]
      properties: {window: {$ref: "#/components/schemas/Window"}, items: {type: array, items: {$ref: "#/components/schemas/RankedKeyword"}}}
    Health:
      type: object
      required: [status]
      properties: {status: {type: string, enum: [ok]}}
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The cause, for people."}
        code: {$ref: "#/components/schemas/ProblemCode"}
    ProblemCode:
      type: string
      enum: [invalid_request, member_required, unauthenticated, forbidden, member_banned, board_not_found, comment_not_found,
        kind_not_found, reaction_not_found, target_not_found, not_found, method_not_allowed, kind_conflict, parent_conflict, target_locked,
        changes_off, changes_in_use, cursor_expired, too_large, rate_limited, internal, lock_timeout, overloaded, store_unavailable, outcome_unknown,
        client_gone, shutting_down, own_target, sign_in_required, reaction_retired, too_many_emoji, void_not_found, void_conflict]
